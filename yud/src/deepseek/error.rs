//! The failures that asking again does not mend.

use crate::events::Stop;

/// The texts are the server's own, cut short and with the key removed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ApiError {
    #[error("the API refused the key: {0}")]
    KeyRefused(String),
    #[error("the account has no balance left: {0}")]
    NoBalance(String),
    #[error("the conversation is too long for the model: {0}")]
    ContextOverflow(String),
    #[error("the API's content filter stopped the request: {0}")]
    Moderation(String),
    #[error("the API does not know the model: {0}")]
    UnknownModel(String),
    #[error("the API refused a picture: {0}")]
    PictureRefused(String),
    #[error("the API refused the request (HTTP {status}): {message}")]
    Refused { status: u16, message: String },
    #[error("the API got nothing from the web (HTTP {status}): {message}")]
    NoWeb { status: u16, message: String },
    #[error("the API's certificate cannot be trusted: {0}")]
    Untrusted(String),
    #[error("the reply grew larger than any model's can be, past 16 MiB or 1,024 calls")]
    ReplyTooLarge,
    #[error("the API stayed out of reach after {attempts} attempt{}: {cause}", if *.attempts == 1 { "" } else { "s" })]
    Unreachable { attempts: u32, cause: String },
    /// The budget did not allow an attempt, or could not record one.
    #[error("{}", .0.cause)]
    Unpaid(Stop),
}

impl ApiError {
    /// What the user can do next.
    pub fn hint(&self) -> String {
        match self {
            Self::KeyRefused(_) => "Check DEEPSEEK_API_KEY, or save a valid key with `yuctl login`.",
            Self::NoBalance(_) => "Top up the account (DeepSeek: https://platform.deepseek.com/top_up).",
            Self::ContextOverflow(_) => "Start a new run with a smaller part of the task.",
            Self::Moderation(_) => "Start a new run that keeps clear of the text that was refused.",
            Self::UnknownModel(_) => "Choose another model with --model or DEEPSEEK_MODEL.",
            Self::PictureRefused(_) => "Check that the model takes images, and that the file is sound.",
            Self::Refused { status: 300..400 | 404 | 405, .. } | Self::ReplyTooLarge => {
                "Check DEEPSEEK_BASE_URL; for servers other than DeepSeek's it usually ends in /v1."
            }
            Self::Refused { status: 407, .. } => "Check the user name and password in HTTPS_PROXY.",
            Self::Refused { .. } => "Check that this key may use the model, with tools and at this effort.",
            Self::NoWeb { .. } => {
                "Try another source. Of all servers, only DeepSeek's own can search and fetch."
            }
            Self::Untrusted(_) => {
                "Install ca-certificates, or set SSL_CERT_FILE to the roots that you trust."
            }
            Self::Unpaid(stop) => &stop.hint,
            Self::Unreachable { .. } => {
                "Check the network, any proxy and DEEPSEEK_BASE_URL, or try again later."
            }
        }
        .to_owned()
    }
}
