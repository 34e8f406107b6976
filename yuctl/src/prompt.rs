//! Taking the answer to a run's question in the terminal that follows the run.

use yu_proto::v1::event::Kind;
use yu_proto::v1::{Decision, Question};

use crate::render::text::Line;
use crate::render::{approval, theme};
use crate::terminal::{Console, Keyboard};

const EDIT: &str = "e";

/// Any terminal may answer first, so a question is open until the log says otherwise.
#[derive(Default)]
pub struct Prompt {
    question: Option<Question>,
    shown: bool,
    keyboard: Option<Keyboard>,
}

impl Prompt {
    pub fn event(&mut self, kind: Option<&Kind>) {
        match kind {
            Some(Kind::Question(question)) => {
                *self = Self { question: Some(question.clone()), ..Self::default() }
            }
            Some(Kind::Answer(_) | Kind::Resumed(_) | Kind::Result(_)) => *self = Self::default(),
            _ => {}
        }
    }

    pub fn is_open(&self) -> bool {
        self.question.is_some()
    }

    /// Says how to answer, once, and starts to listen.
    pub fn show(&mut self, console: &Console) {
        let Some(question) = self.question.as_ref().filter(|_| !self.shown) else { return };
        (self.shown, self.keyboard) = (true, Keyboard::listen());
        match self.keyboard {
            Some(_) if question.editable_file.is_empty() => console.tell(&[approval::choices(question)]),
            Some(_) => console.tell(&[approval::choices(question)
                .with(EDIT, theme::ACCENT.bold())
                .with(" edit first", theme::DIM)]),
            None => console
                .remark(&format!("  Waiting for `yuctl approve {0}` or `yuctl deny {0}`.", question.id)),
        }
    }

    /// Completes with the question's id when an answer is typed. The end of input denies. Safe to cancel.
    pub async fn answer(&mut self, console: &Console) -> (String, Decision) {
        if let (Some(question), Some(keyboard)) = (&self.question, &self.keyboard) {
            loop {
                let line = keyboard.line().await;
                if line.as_deref().map(str::trim) == Some(EDIT) && !question.editable_file.is_empty() {
                    let then = if edit(&question.editable_file) {
                        "The file is the plan now"
                    } else {
                        "The editor failed"
                    };
                    console.tell(&[Line::spaces(2).with(then, theme::DIM), approval::choices(question)]);
                    continue;
                }
                if let Some(decision) =
                    line.map_or(Some(Decision::Denied), |line| approval::choice(question, &line))
                {
                    self.keyboard = None;
                    return (question.id.clone(), decision);
                }
            }
        }
        std::future::pending().await
    }
}

/// Opens the user's editor, and tells whether it ended well.
fn edit(file: &str) -> bool {
    let status =
        std::process::Command::new("sh").args(["-c", r#"${VISUAL:-${EDITOR:-vi}} "$0""#, file]).status();
    status.is_ok_and(|status| status.success())
}
