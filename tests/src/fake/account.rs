//! The two endpoints that tell of the models and of the account.

use std::sync::Arc;

use axum::extract;
use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

use super::State;
use super::turn::error_body;

/// The account behind every key.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Account {
    #[default]
    Funded,
    Empty,
    /// The key is refused.
    Closed,
    /// As with servers other than DeepSeek's, there is no balance to ask for.
    Untold,
}

type Answer = (StatusCode, String);

pub(super) async fn models(state: extract::State<Arc<State>>, headers: HeaderMap) -> Answer {
    let model = |id| json!({"id": id, "object": "model", "owned_by": "deepseek"});
    let list = json!({"object": "list", "data": [model("deepseek-flash"), model("deepseek-v4-pro")]});
    answer(*state.account.lock(), &headers, &list)
}

pub(super) async fn balance(state: extract::State<Arc<State>>, headers: HeaderMap) -> Answer {
    let account = *state.account.lock();
    let total = match account {
        Account::Untold => return (StatusCode::NOT_FOUND, "404 page not found".into()),
        Account::Funded => "12.34",
        Account::Empty | Account::Closed => "0.00",
    };
    let amount = json!({"currency": "USD", "total_balance": total, "granted_balance": "0.00", "topped_up_balance": total});
    answer(account, &headers, &json!({"is_available": account == Account::Funded, "balance_infos": [amount]}))
}

pub(super) fn answer(account: Account, headers: &HeaderMap, body: &Value) -> Answer {
    match headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer ")) {
        Some(_) if account != Account::Closed => (StatusCode::OK, body.to_string()),
        key => {
            let message =
                format!("Authentication Fails, Your api key: {} is invalid", key.unwrap_or_default());
            (StatusCode::UNAUTHORIZED, error_body(&message))
        }
    }
}
