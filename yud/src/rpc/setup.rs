use tokio::task::block_in_place;
use tonic::{Request, Response};
use yu_proto::v1::setup_service_server::SetupService;
use yu_proto::v1::{
    DiagnoseRequest, DiagnoseResponse, GetConfigurationRequest, GetConfigurationResponse, LoginRequest,
    LoginResponse,
};
use yu_proto::{Credential, Paths};

use super::Reply;
use crate::doctor::Situation;

pub struct Service(pub Paths);

#[tonic::async_trait]
impl SetupService for Service {
    async fn get_configuration(
        &self,
        request: Request<GetConfigurationRequest>,
    ) -> Reply<GetConfigurationResponse> {
        let situation = Situation::of(self.0.clone(), &request.into_inner().caller.unwrap_or_default());
        Ok(Response::new(GetConfigurationResponse { configuration: Some(situation.configuration()?) }))
    }

    async fn diagnose(&self, request: Request<DiagnoseRequest>) -> Reply<DiagnoseResponse> {
        let situation = Situation::of(self.0.clone(), &request.into_inner().caller.unwrap_or_default());
        Ok(Response::new(DiagnoseResponse { diagnosis: Some(situation.diagnose().await) }))
    }

    async fn login(&self, request: Request<LoginRequest>) -> Reply<LoginResponse> {
        let LoginRequest { key, forge } = request.get_ref();
        let credential = Credential::new(forge.as_deref())?;
        Ok(Response::new(block_in_place(|| credential.save(&self.0, key.as_bytes()))?))
    }
}
