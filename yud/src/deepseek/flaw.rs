//! The ways in which a reply arrives whole and is still of no use.

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("the reply was cut off by the token limit")]
    CutByLength,
    #[error("the reply was empty")]
    Empty,
    #[error("the reply held reasoning but no answer")]
    ReasoningOnly,
    #[error("tool markup leaked into the reply")]
    LeakedMarkup,
    #[error("a tool call was written as text")]
    CallAsText,
    #[error("the reply kept repeating itself")]
    Repetition,
}

impl Flaw {
    /// The user message that puts the model back on course. None quotes markup, which it would imitate.
    pub fn advice(self) -> &'static str {
        match self {
            Self::CutByLength => {
                "Your reply hit the output limit, so none of its tool calls ran. Try again in smaller pieces."
            }
            Self::Empty => "Your reply was empty. Continue the task: call a tool, or give your final answer.",
            Self::ReasoningOnly => {
                "Your reply had reasoning but no tool call and no answer. Call a tool, or give your final answer."
            }
            Self::LeakedMarkup | Self::CallAsText => {
                "Your tool call arrived as plain text, so nothing ran. Make it again as a real tool call. \
                 If you meant to quote it, explain it and put it in a code block."
            }
            Self::Repetition => {
                "Your reply kept repeating itself and was stopped. Take the next concrete step now: \
                 call a tool, or give your final answer."
            }
        }
    }
}
