//! `yuctl ship list`, and the commands about one shipment.

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use yu_proto::v1::{AbandonRequest, AllowRequest, GetShipmentRequest, ListShipmentsRequest, RefreshRequest};

use crate::caller;
use crate::client::{Client, all_pages, call, connect};
use crate::error::Result;
use crate::render::shipment;
use crate::terminal::{Console, now_ms};

#[derive(Debug, PartialEq, clap::Subcommand)]
pub enum Manage {
    /// List the shipments that are under way
    List {
        /// Also list those that are over
        #[arg(short, long)]
        all: bool,
    },
    /// Show where a shipment stands
    Status(Target),
    /// Let through what blocks a push, once you have reviewed it; then resume the run
    Allow {
        #[command(flatten)]
        target: Target,
        /// The ids that `yuctl ship status` shows in brackets
        #[arg(value_name = "ID", required_unless_present = "unverified")]
        obstacles: Vec<String>,
        /// Let work through that no check vouches for
        #[arg(long)]
        unverified: bool,
    },
    /// Look at the pull request now, and go on watching it with this terminal's credentials
    Refresh(Target),
    /// Stop a shipment and delete its checkout; its branch and pull request stay
    Abandon(Target),
}

#[derive(Debug, PartialEq, clap::Args)]
pub struct Target {
    /// The id of any of the shipment's runs, or the start of it
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    run: String,
}

impl Manage {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let mut client = connect().await?;
        let shipment = match self {
            Self::List { all } => return list(client, all, console).await,
            Self::Status(Target { run }) => {
                call!(client, ships.get_shipment(GetShipmentRequest { run })).await?.shipment
            }
            Self::Allow { target: Target { run }, obstacles, unverified } => {
                let allowed =
                    call!(client, ships.allow(AllowRequest { run, obstacles, unverified })).await?.shipment;
                allowed
                    .inspect(|it| console.remark(&format!("Allowed. `yuctl resume {}` carries on.", it.run)))
            }
            Self::Refresh(Target { run }) => {
                let request = RefreshRequest { run, caller: Some(caller::without_directory()) };
                call!(client, ships.refresh(request)).await?.shipment
            }
            Self::Abandon(Target { run }) => {
                call!(client, ships.abandon(AbandonRequest { run })).await?.shipment
            }
        };
        let shipment = shipment.unwrap_or_default();
        console.show(&shipment, || shipment::status(&shipment, console.width()))?;
        Ok(ExitCode::SUCCESS)
    }
}

async fn list(mut client: Client, all: bool, console: &Console) -> Result<ExitCode> {
    let request = ListShipmentsRequest { all, ..Default::default() };
    let shipments = all_pages!(client, ships.list_shipments(request).shipments).await?;
    match (shipments.is_empty(), all) {
        (true, true) => console.remark("No shipments yet."),
        (true, false) => {
            console.remark("No shipment is under way. `yuctl ship list --all` lists earlier ones.")
        }
        (false, _) => {
            console.show_all(&shipments, || shipment::listing(&shipments, now_ms(), console.width()))?
        }
    }
    Ok(ExitCode::SUCCESS)
}
