//! The services for memory, skills, personality and the web.

use tonic::transport::Channel;
use yu_proto::MAX_MESSAGE_BYTES;
use yu_proto::v1::memory_service_client::MemoryServiceClient;
use yu_proto::v1::profile_service_client::ProfileServiceClient;
use yu_proto::v1::web_service_client::WebServiceClient;

use super::Client;

impl Client {
    pub fn memory(&self) -> MemoryServiceClient<Channel> {
        MemoryServiceClient::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn profile(&self) -> ProfileServiceClient<Channel> {
        ProfileServiceClient::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn web(&self) -> WebServiceClient<Channel> {
        WebServiceClient::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }
}
