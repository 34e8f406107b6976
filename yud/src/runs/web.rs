//! The web for the user, outside any run.

use std::sync::Arc;

use yu_proto::Problem;
use yu_proto::v1::{Caller, FetchPageRequest, FetchPageResponse, SearchWebRequest, WebResult};

use super::{Runs, admit};
use crate::config;
use crate::deepseek::{Address, ApiError, Endpoint, Query, Web};

/// What the bill names in place of an agent type.
const SPENDER: &str = "user";

impl Runs {
    pub async fn search_web(&self, request: SearchWebRequest) -> Result<Vec<WebResult>, Problem> {
        let (query, _busy) = (Query::new(&request.query, request.count.into())?, self.viewer());
        self.web(&request.caller.unwrap_or_default())?.search(query).await.map_err(problem)
    }

    pub async fn fetch_page(&self, request: FetchPageRequest) -> Result<FetchPageResponse, Problem> {
        let (address, _busy) = (Address::new(&request.url)?, self.viewer());
        self.web(&request.caller.unwrap_or_default())?.fetch(&address).await.map_err(problem)
    }

    fn web(&self, caller: &Caller) -> Result<Web, Problem> {
        let (services, environment) = (&self.services, admit::environment(caller));
        let settings = Arc::new(services.user_settings(&environment)?);
        let key = config::api_key(&services.paths, &environment)?.ok_or_else(Problem::no_key)?;
        let project = admit::workspace(caller)
            .map_or_else(|_| caller.directory.clone(), |found| found.root().to_string_lossy().into());
        Ok(Web {
            client: Arc::clone(&services.client),
            endpoint: Endpoint::new(&settings.base_url, key, &environment)?,
            budget: services.budget(settings, "", project, &environment),
            agent: SPENDER.into(),
        })
    }
}

fn problem(error: ApiError) -> Problem {
    let hint = match error {
        ApiError::Unpaid(_) => "Raise it in config.toml, or wait.".into(),
        _ => error.hint(),
    };
    Problem::internal(error.to_string()).hint(hint)
}
