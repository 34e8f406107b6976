//! `yuctl web`

use std::path::Path;
use std::process::ExitCode;

use clap::value_parser;
use yu_proto::v1::{FetchPageRequest, SearchWebRequest, WebResult};

use crate::caller::caller;
use crate::client::{call, connect};
use crate::error::Result;
use crate::render::text::{self, Line};
use crate::render::theme;
use crate::terminal::{Console, Format};

#[derive(Debug, PartialEq, clap::Subcommand)]
pub enum Web {
    /// Find pages
    Search {
        /// The words to look for
        #[arg(required = true)]
        query: Vec<String>,
        /// At most this many
        #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(1..=50))]
        limit: u32,
    },
    /// Print a page as Markdown
    Fetch {
        /// The page's address
        url: String,
    },
}

impl Web {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let caller = Some(caller(Path::new("."))?);
        let mut client = connect().await?;
        match self {
            Self::Search { query, limit } => {
                let request = SearchWebRequest { caller, query: query.join(" "), count: limit };
                let results = call!(client, web.search_web(request)).await?.results;
                if results.is_empty() {
                    console.remark("Nothing was found.");
                }
                console.show_all(&results, || {
                    results.iter().flat_map(|it| result(it, console.width())).collect()
                })?;
            }
            Self::Fetch { url } => {
                let page = call!(client, web.fetch_page(FetchPageRequest { caller, url })).await?;
                match console.format() {
                    Format::Json => console.json(&page)?,
                    Format::Text => console.text(&format!("{}\n", page.content.trim_end()))?,
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn result(result: &WebResult, width: usize) -> Vec<Line> {
    let head = vec![
        Line::headline(&result.title, theme::BOLD).clip(width),
        Line::spaces(2).with(&result.url, theme::ACCENT),
    ];
    [head, text::hang(&Line::spaces(2), Line::each(&result.summary, theme::PLAIN), width)].concat()
}
