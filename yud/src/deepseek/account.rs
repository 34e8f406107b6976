//! What the API says of itself and of the key's account. Neither question costs anything.

use reqwest::RequestBuilder;
use reqwest::header::AUTHORIZATION;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::attempt::broken;
use super::failure::{Complaint, Failure};
use super::{ApiError, Endpoint};

/// Gateways list hundreds of models, each with a description.
const LARGEST_ANSWER: usize = 16 << 20;

#[derive(Debug, Deserialize)]
pub struct Balance {
    /// Whether it is enough to make requests.
    pub is_available: bool,
    #[serde(default, rename = "balance_infos")]
    pub amounts: Vec<Amount>,
}

#[derive(Debug, Deserialize)]
pub struct Amount {
    pub currency: String,
    pub total_balance: String,
}

#[derive(Deserialize)]
struct Models {
    data: Vec<Model>,
}

#[derive(Deserialize)]
struct Model {
    id: String,
}

/// Each asks once, and sets no time limit.
impl Endpoint {
    pub async fn models(&self) -> Result<Vec<String>, ApiError> {
        let models: Models = self.get("models").await?;
        Ok(models.data.iter().map(|model| self.quote(&model.id)).collect())
    }

    /// `None` from a server that does not tell, as those other than DeepSeek's do not.
    pub async fn balance(&self) -> Result<Option<Balance>, ApiError> {
        match self.get("user/balance").await {
            Err(ApiError::Refused { .. }) => Ok(None),
            told => told.map(Some),
        }
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ApiError> {
        let mut url = self.url.clone();
        url.set_path(&format!("{}{path}", self.base_path()));
        let refusal = |status, message| match status {
            404 | 405 | 501 => {
                Failure::Final(ApiError::Refused { status, message: format!("no /{path} there") })
            }
            _ => Failure::of(status, message),
        };
        self.answer(self.route.open()?.get(url), refusal).await
    }

    /// The JSON that `request` is answered with. `refusal` reads an error's status and words.
    pub(super) async fn answer<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
        refusal: impl FnOnce(u16, String) -> Failure,
    ) -> Result<T, ApiError> {
        let lost = |error: reqwest::Error| unretried(broken(self, &error));
        let mut response =
            request.header(AUTHORIZATION, self.authorization.clone()).send().await.map_err(lost)?;
        let mut body = Vec::new();
        while body.len() < LARGEST_ANSWER
            && let Some(piece) = response.chunk().await.map_err(lost)?
        {
            body.extend_from_slice(&piece);
        }
        let said = || self.quote(&Complaint::from_body(&String::from_utf8_lossy(&body)).message);
        match response.status().as_u16() {
            status @ 200..300 => serde_json::from_slice(&body).map_err(|_| ApiError::Refused {
                status,
                message: format!("an unexpected answer: {}", said()),
            }),
            status => Err(unretried(refusal(status, said()))),
        }
    }
}

fn unretried(failure: Failure) -> ApiError {
    match failure {
        Failure::Final(error) => error,
        Failure::Passing(cause) | Failure::Crowded { cause, .. } | Failure::BudgetTooLarge { cause, .. } => {
            ApiError::Unreachable { attempts: 1, cause }
        }
    }
}
