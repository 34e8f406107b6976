use std::sync::Arc;

use tonic::{Request, Response};
use yu_proto::v1::ship_service_server::ShipService;
use yu_proto::v1::{
    AbandonRequest, AbandonResponse, AllowRequest, AllowResponse, GetShipmentRequest, GetShipmentResponse,
    ListBackendsRequest, ListBackendsResponse, ListShipmentsRequest, ListShipmentsResponse, RefreshRequest,
    RefreshResponse, ShipRequest, ShipResponse,
};

use super::Reply;
use crate::runs::Runs;

pub struct Service(pub Arc<Runs>);

#[tonic::async_trait]
impl ShipService for Service {
    async fn ship(&self, request: Request<ShipRequest>) -> Reply<ShipResponse> {
        Ok(Response::new(ShipResponse { started: Some(self.0.ship(request.into_inner()).await?) }))
    }

    async fn get_shipment(&self, request: Request<GetShipmentRequest>) -> Reply<GetShipmentResponse> {
        Ok(Response::new(GetShipmentResponse { shipment: Some(self.0.shipment(&request.get_ref().run)?) }))
    }

    async fn list_shipments(&self, request: Request<ListShipmentsRequest>) -> Reply<ListShipmentsResponse> {
        Ok(Response::new(self.0.shipments(request.get_ref())?))
    }

    async fn allow(&self, request: Request<AllowRequest>) -> Reply<AllowResponse> {
        Ok(Response::new(AllowResponse { shipment: Some(self.0.allow(request.into_inner()).await?) }))
    }

    async fn refresh(&self, request: Request<RefreshRequest>) -> Reply<RefreshResponse> {
        Ok(Response::new(RefreshResponse { shipment: Some(self.0.refresh(request.into_inner()).await?) }))
    }

    async fn list_backends(&self, request: Request<ListBackendsRequest>) -> Reply<ListBackendsResponse> {
        let caller = request.into_inner().caller.unwrap_or_default();
        Ok(Response::new(ListBackendsResponse { backends: self.0.backends(&caller)? }))
    }

    async fn abandon(&self, request: Request<AbandonRequest>) -> Reply<AbandonResponse> {
        Ok(Response::new(AbandonResponse { shipment: Some(self.0.abandon(&request.get_ref().run).await?) }))
    }
}
