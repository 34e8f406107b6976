//! gRPC's own services: health and reflection.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::sync::Arc;
use std::task::{Context, Poll};

use futures::future::Either;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::Service;
use tonic::codegen::http::{Request, Response};
use tonic::server::NamedService;
use tonic::service::Routes;
use tonic_health::ServingStatus;
use tonic_reflection::server::{Builder, Error};

use crate::runs::Runs;

pub async fn routes(runs: Arc<Runs>) -> Routes {
    let (mut reporter, health) = tonic_health::server::health_reporter();
    // The empty name is the daemon as a whole.
    let names = || yu_proto::services().chain([""]);
    for name in names() {
        reporter.set_service_status(name, ServingStatus::Serving).await;
    }
    tokio::spawn(async move {
        runs.stopped().await;
        for name in names() {
            reporter.set_service_status(name, ServingStatus::NotServing).await;
            // That ends its watchers' streams, which would keep the daemon waiting.
            reporter.clear_service_status(name).await;
        }
    });
    Routes::new(health)
        .add_service(PerCall(|| described().build_v1()))
        .add_service(PerCall(|| described().build_v1alpha()))
}

fn described() -> Builder<'static> {
    Builder::configure()
        .register_encoded_file_descriptor_set(yu_proto::DESCRIPTORS)
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        // Without the types of an error's details, grpcurl shows a hint as base64.
        .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
}

/// A service that is built for each call, so that a daemon which nobody inspects never decodes the descriptors.
#[derive(Clone)]
struct PerCall<S>(fn() -> Result<S, Error>);

impl<S: NamedService> NamedService for PerCall<S> {
    const NAME: &'static str = S::NAME;
}

impl<S: Service<Request<Body>, Response = Response<Body>, Error = Infallible>> Service<Request<Body>>
    for PerCall<S>
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = Either<S::Future, Ready<Result<Response<Body>, Infallible>>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        match self.0() {
            Ok(mut service) => Either::Left(service.call(request)),
            Err(error) => Either::Right(ready(Ok(Status::internal(error.to_string()).into_http()))),
        }
    }
}
