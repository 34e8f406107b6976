//! The services that know a workspace's documents and code.

use tonic::transport::Channel;
use yu_proto::v1::knowledge_service_client::KnowledgeServiceClient;

use super::Client;

impl Client {
    pub fn knowledge(&self) -> KnowledgeServiceClient<Channel> {
        KnowledgeServiceClient::new(self.channel.clone())
    }
}
