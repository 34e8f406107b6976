use std::sync::Arc;

use tonic::{Request, Response};
use yu_proto::v1::profile_service_server::ProfileService;
use yu_proto::v1::{
    GetPersonalityRequest, GetPersonalityResponse, GetSkillRequest, GetSkillResponse, ListSkillsRequest,
    ListSkillsResponse,
};

use super::Reply;
use crate::profile::{Skills, personality};
use crate::runs::Runs;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl ProfileService for Service {
    async fn list_skills(&self, request: Request<ListSkillsRequest>) -> Reply<ListSkillsResponse> {
        let found = self.0.in_profile(&request.into_inner().project.unwrap_or_default(), Skills::find);
        Ok(Response::new(ListSkillsResponse {
            skills: found.iter().cloned().collect(),
            warnings: found.warnings,
        }))
    }

    async fn get_skill(&self, request: Request<GetSkillRequest>) -> Reply<GetSkillResponse> {
        let GetSkillRequest { project, name } = request.into_inner();
        let (skill, instructions) =
            self.0.in_profile(&project.unwrap_or_default(), Skills::find).get(&name)?.clone();
        Ok(Response::new(GetSkillResponse { skill: Some(skill), instructions }))
    }

    async fn get_personality(
        &self,
        request: Request<GetPersonalityRequest>,
    ) -> Reply<GetPersonalityResponse> {
        let personality =
            self.0.in_profile(&request.into_inner().project.unwrap_or_default(), personality::load)?;
        Ok(Response::new(GetPersonalityResponse { personality: Some(personality) }))
    }
}
