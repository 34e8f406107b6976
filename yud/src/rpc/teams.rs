use std::sync::Arc;

use futures::stream::{self, BoxStream};
use tonic::{Request, Response, Status};
use yu_proto::v1::team_service_server::TeamService;
use yu_proto::v1::{
    ClaimBoardTaskRequest, ClaimBoardTaskResponse, CreateBoardTaskRequest, CreateBoardTaskResponse,
    CreateTeamRequest, CreateTeamResponse, DeleteBoardTaskRequest, DeleteBoardTaskResponse,
    DeleteTeamRequest, DeleteTeamResponse, GetBoardTaskRequest, GetBoardTaskResponse, GetTeamRequest,
    GetTeamResponse, ListBoardTasksRequest, ListBoardTasksResponse, ListTeamsRequest, ListTeamsResponse,
    SendMailRequest, SendMailResponse, ShutDownTeamRequest, ShutDownTeamResponse, UpdateBoardTaskRequest,
    UpdateBoardTaskResponse, WatchMailRequest, WatchMailResponse,
};

use super::Reply;
use crate::runs::Runs;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl TeamService for Service {
    type WatchMailStream = BoxStream<'static, Result<WatchMailResponse, Status>>;

    async fn create_team(&self, request: Request<CreateTeamRequest>) -> Reply<CreateTeamResponse> {
        Ok(Response::new(CreateTeamResponse { team: Some(self.0.create_team(request.into_inner()).await?) }))
    }

    async fn list_teams(&self, request: Request<ListTeamsRequest>) -> Reply<ListTeamsResponse> {
        Ok(Response::new(self.0.teams(request.get_ref())?))
    }

    async fn get_team(&self, request: Request<GetTeamRequest>) -> Reply<GetTeamResponse> {
        Ok(Response::new(GetTeamResponse { team: Some(self.0.team(&request.get_ref().team).await?) }))
    }

    async fn shut_down_team(&self, request: Request<ShutDownTeamRequest>) -> Reply<ShutDownTeamResponse> {
        let team = self.0.shut_down_team(&request.get_ref().team).await?;
        Ok(Response::new(ShutDownTeamResponse { team: Some(team) }))
    }

    async fn delete_team(&self, request: Request<DeleteTeamRequest>) -> Reply<DeleteTeamResponse> {
        let team = self.0.delete_team(&request.get_ref().team).await?;
        Ok(Response::new(DeleteTeamResponse { team: Some(team) }))
    }

    async fn send_mail(&self, request: Request<SendMailRequest>) -> Reply<SendMailResponse> {
        let mail = self.0.send_mail(request.into_inner()).await?;
        let team = self.0.team(&mail.team).await?;
        Ok(Response::new(SendMailResponse { mail: Some(mail), team: Some(team) }))
    }

    async fn watch_mail(&self, request: Request<WatchMailRequest>) -> Reply<Self::WatchMailStream> {
        let viewer = (self.0.viewer(), self.0.follow_mail(request.into_inner()).await?);
        let items = stream::try_unfold(viewer, |(attached, mut follower)| async {
            let mail = follower.next().await?;
            Ok(mail.map(|mail| (WatchMailResponse { mail: Some(mail) }, (attached, follower))))
        });
        Ok(Response::new(Box::pin(items)))
    }

    async fn create_board_task(
        &self,
        request: Request<CreateBoardTaskRequest>,
    ) -> Reply<CreateBoardTaskResponse> {
        let CreateBoardTaskRequest { team, edit, caller } = request.into_inner();
        let task = self.0.change_board(&team, caller, |board| board.create(edit.unwrap_or_default())).await?;
        Ok(Response::new(CreateBoardTaskResponse { task: Some(task) }))
    }

    async fn list_board_tasks(
        &self,
        request: Request<ListBoardTasksRequest>,
    ) -> Reply<ListBoardTasksResponse> {
        Ok(Response::new(self.0.board_tasks(request.get_ref())?))
    }

    async fn get_board_task(&self, request: Request<GetBoardTaskRequest>) -> Reply<GetBoardTaskResponse> {
        let GetBoardTaskRequest { team, id } = request.get_ref();
        Ok(Response::new(GetBoardTaskResponse { task: Some(self.0.board_task(team, id)?) }))
    }

    async fn update_board_task(
        &self,
        request: Request<UpdateBoardTaskRequest>,
    ) -> Reply<UpdateBoardTaskResponse> {
        let UpdateBoardTaskRequest { team, id, edit, caller } = request.into_inner();
        let task =
            self.0.change_board(&team, caller, |board| board.update(&id, edit.unwrap_or_default())).await?;
        Ok(Response::new(UpdateBoardTaskResponse { task: Some(task) }))
    }

    async fn claim_board_task(
        &self,
        request: Request<ClaimBoardTaskRequest>,
    ) -> Reply<ClaimBoardTaskResponse> {
        let ClaimBoardTaskRequest { team, id, member, caller } = request.into_inner();
        let task = self.0.change_board(&team, caller, |board| board.claim(&id, &member)).await?;
        Ok(Response::new(ClaimBoardTaskResponse { task: Some(task) }))
    }

    async fn delete_board_task(
        &self,
        request: Request<DeleteBoardTaskRequest>,
    ) -> Reply<DeleteBoardTaskResponse> {
        let DeleteBoardTaskRequest { team, id, caller } = request.into_inner();
        let task = self.0.change_board(&team, caller, |board| board.delete(&id)).await?;
        Ok(Response::new(DeleteBoardTaskResponse { task: Some(task) }))
    }
}
