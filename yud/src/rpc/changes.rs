use std::sync::Arc;

use futures::stream::{self, BoxStream};
use tokio::task::block_in_place;
use tonic::{Request, Response, Status};
use yu_proto::Problem;
use yu_proto::v1::change_service_server::ChangeService;
use yu_proto::v1::{
    ApplyRequest, ApplyResponse, DiffRequest, DiffResponse, ReadFileRequest, ReadFileResponse, UndoRequest,
    UndoResponse,
};

use super::Reply;
use crate::runs::Runs;
use crate::workspace::patch::FilePatch;

const PIECE_BYTES: usize = 1 << 20;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl ChangeService for Service {
    type DiffStream = BoxStream<'static, Result<DiffResponse, Status>>;
    type ReadFileStream = BoxStream<'static, Result<ReadFileResponse, Status>>;

    async fn diff(&self, request: Request<DiffRequest>) -> Reply<Self::DiffStream> {
        let mut pieces = self.0.diff(request.into_inner()).await?.flat_map(pieces);
        Ok(Response::new(Box::pin(stream::iter(std::iter::from_fn(move || {
            block_in_place(|| pieces.next())
        })))))
    }

    async fn read_file(&self, request: Request<ReadFileRequest>) -> Reply<Self::ReadFileStream> {
        let content = self.0.read_changed_file(request.get_ref()).await?;
        let pieces = content.chunks(PIECE_BYTES).map(|piece| Ok(ReadFileResponse { content: piece.into() }));
        Ok(Response::new(Box::pin(stream::iter(pieces.collect::<Vec<_>>()))))
    }

    async fn undo(&self, request: Request<UndoRequest>) -> Reply<UndoResponse> {
        Ok(Response::new(UndoResponse { started: Some(self.0.undo(&request.get_ref().run)?) }))
    }

    async fn apply(&self, request: Request<ApplyRequest>) -> Reply<ApplyResponse> {
        Ok(Response::new(ApplyResponse { started: Some(self.0.apply(&request.get_ref().run)?) }))
    }
}

fn pieces(patch: Result<FilePatch, Problem>) -> Vec<Result<DiffResponse, Status>> {
    let FilePatch { file, text } = match patch {
        Ok(patch) => patch,
        Err(problem) => return vec![Err(problem.into())],
    };
    let pieces = text.chunks(PIECE_BYTES).map(|piece| DiffResponse { patch: piece.into(), file: None });
    pieces.chain([DiffResponse { patch: Vec::new(), file: Some(file) }]).map(Ok).collect()
}
