//! The loop's decisions. Nothing here does I/O.

use yu_proto::v1::StopReason;

use super::progress::Progress;
use crate::deepseek::Flaw;
use crate::events::Stop;

const MAX_FLAWED_IN_A_ROW: u32 = 4;
const ANSWER_NOW: &str = "You are at your step limit. Call no more tools: give your final answer now with what you have, and say what is left undone.";
const MAX_IDLE_STEPS: u32 = 20;
const NUDGE_AT_IDLE_STEPS: [u32; 2] = [5, 12];

/// What to do with a reply.
#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    /// Run its calls.
    Act,
    /// It asks to finish.
    Finish,
    /// Keep it out of the history, and ask again with this advice.
    Correct(&'static str),
}

/// How far an agent has come, and whether it may go on.
pub struct Course {
    max_steps: u32,
    steps: u32,
    flawed_in_a_row: u32,
    idle_steps: u32,
}

impl Course {
    /// A run that is resumed at its limit gets as many steps again.
    pub fn new(max_steps: u32, steps: u32) -> Self {
        let max_steps = if steps < max_steps { max_steps } else { steps.saturating_add(max_steps) };
        Self { max_steps, steps, flawed_in_a_row: 0, idle_steps: 0 }
    }

    pub fn steps(&self) -> u32 {
        self.steps
    }

    pub fn was_warned(&self) -> bool {
        self.max_steps > 2 && self.steps + 1 >= self.max_steps
    }

    pub fn has_steps_left(&self) -> bool {
        self.steps < self.max_steps
    }

    /// Counts one more step, unless the limit is reached. Returns a warning if it is the last but one.
    pub fn begin_step(&mut self) -> Result<Option<&'static str>, Stop> {
        if !self.has_steps_left() {
            let cause = format!("the limit of {} steps was reached", self.max_steps);
            return Err(Stop::new(
                StopReason::StepLimit,
                cause,
                "`yuctl resume RUN` carries on; --max-turns sets the limit.",
            ));
        }
        self.steps += 1;
        // One step stays in hand, for a correction of the answer.
        Ok((self.steps > 1 && self.steps + 1 == self.max_steps).then_some(ANSWER_NOW))
    }

    pub fn after_reply(&mut self, flaw: Option<Flaw>, calls: usize) -> Result<Next, Stop> {
        self.flawed_in_a_row = if flaw.is_some() { self.flawed_in_a_row + 1 } else { 0 };
        match flaw {
            Some(_) if self.flawed_in_a_row >= MAX_FLAWED_IN_A_ROW => {
                let cause = format!("the model gave {MAX_FLAWED_IN_A_ROW} unusable replies in a row");
                Err(Stop::new(StopReason::BadReplies, cause, "Try again, or try another model with --model."))
            }
            Some(flaw) => Ok(Next::Correct(flaw.advice())),
            None if calls == 0 => Ok(Next::Finish),
            None => Ok(Next::Act),
        }
    }

    /// A nudge for the model, if its steps have stopped leading anywhere.
    pub fn after_calls(&mut self, progress: Progress) -> Result<Option<String>, Stop> {
        self.idle_steps = match progress {
            Progress::Made => 0,
            Progress::None => self.idle_steps + 1,
        };
        let finding = format!("{} steps in a row showed nothing new and changed nothing", self.idle_steps);
        if self.idle_steps >= MAX_IDLE_STEPS {
            return Err(Stop::new(
                StopReason::NoProgress,
                finding,
                "Describe the task in more detail, and try again.",
            ));
        }
        let advice = "Try another approach, or finish and say what is in the way.";
        Ok(NUDGE_AT_IDLE_STEPS.contains(&self.idle_steps).then(|| format!("{finding}. {advice}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_step_limit_allows_exactly_its_number_of_steps_and_warns_before_the_last() {
        let mut course = Course::new(3, 0);
        let begun = [(); 4].map(|()| course.begin_step().map_err(|stop| stop.reason));
        assert_eq!(begun, [Ok(None), Ok(Some(ANSWER_NOW)), Ok(None), Err(StopReason::StepLimit)]);
    }

    #[test]
    fn flawed_replies_are_corrected_until_too_many_come_in_a_row() {
        let mut course = Course::new(99, 0);
        let flawed = Some(Flaw::ReasoningOnly);
        let correct = || Ok(Next::Correct(Flaw::ReasoningOnly.advice()));
        let replies = [(flawed, 0), (None, 1), (None, 0), (flawed, 0), (flawed, 0), (flawed, 0), (flawed, 0)];
        assert_eq!(
            replies.map(|(flaw, calls)| course.after_reply(flaw, calls).map_err(|stop| stop.reason)),
            [
                correct(),
                Ok(Next::Act),
                Ok(Next::Finish),
                correct(),
                correct(),
                correct(),
                Err(StopReason::BadReplies)
            ]
        );
    }

    #[test]
    fn idle_steps_are_nudged_twice_and_stopped_at_twenty_unless_progress_is_made() {
        let mut course = Course::new(99, 0);
        for _ in 0..2 {
            assert_eq!(course.after_calls(Progress::Made), Ok(None));
            let nudged: Vec<u32> =
                (1..20).filter(|_| course.after_calls(Progress::None).unwrap().is_some()).collect();
            assert_eq!(nudged, [5, 12]);
        }
        assert_eq!(course.after_calls(Progress::None).unwrap_err().reason, StopReason::NoProgress);
    }
}
