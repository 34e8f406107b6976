//! The services that know a workspace's documents and code.

use tonic::transport::Channel;
use yu_proto::MAX_MESSAGE_BYTES;
use yu_proto::v1::code_service_client::CodeServiceClient;
use yu_proto::v1::knowledge_service_client::KnowledgeServiceClient;

use super::Client;

impl Client {
    pub fn code(&self) -> CodeServiceClient<Channel> {
        CodeServiceClient::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn knowledge(&self) -> KnowledgeServiceClient<Channel> {
        KnowledgeServiceClient::new(self.channel.clone())
    }
}
