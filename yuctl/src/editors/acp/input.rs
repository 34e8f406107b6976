//! What an editor sends, in the daemon's terms.

use std::path::Path;

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource, McpServer};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};
use url::Url;
use yu_proto::Problem;
use yu_proto::v1::{Image, SubmitRequest};

use crate::render::markdown::fenced;

/// A mention stays where it was typed. The contents that came with it, which may be unsaved, follow the words.
pub fn task(blocks: Vec<ContentBlock>, folder: &Path) -> Result<SubmitRequest, Problem> {
    let (mut task, mut attached, mut images) = (String::new(), String::new(), Vec::new());
    for block in blocks {
        let words = match block {
            ContentBlock::Text(text) => text.text,
            ContentBlock::ResourceLink(link) => mention(&link.uri, folder),
            ContentBlock::Image(image) => {
                images.push(decoded(image.uri.unwrap_or_default(), &image.data)?);
                continue;
            }
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(contents) => {
                    let name = mention(&contents.uri, folder);
                    attached += &format!("\n\n{name}, as the editor has it:\n{}", fenced("", &contents.text));
                    name
                }
                EmbeddedResourceResource::BlobResourceContents(contents) => {
                    if contents.mime_type.is_some_and(|kind| kind.starts_with("image/")) {
                        images.push(decoded(contents.uri.clone(), &contents.blob)?);
                    }
                    mention(&contents.uri, folder)
                }
                _ => return Err(unsupported()),
            },
            _ => return Err(unsupported()),
        };
        if task.ends_with(|c: char| !c.is_whitespace()) && words.starts_with(|c: char| !c.is_whitespace()) {
            task.push(' ');
        }
        task += &words;
    }
    if task.trim().is_empty() && !images.is_empty() {
        task = "Describe what you see.".into();
    }
    Ok(SubmitRequest { task: task + &attached, images, ..SubmitRequest::default() })
}

/// A file by its path, with the lines that a fragment names; anything else by its address.
fn mention(uri: &str, folder: &Path) -> String {
    let file = Url::parse(uri).ok().filter(|url| url.scheme() == "file");
    let Some((path, url)) = file.and_then(|url| Some((url.to_file_path().ok()?, url))) else {
        return uri.into();
    };
    let lines = url.fragment().map(|lines| format!(" ({lines})")).unwrap_or_default();
    format!("@{}{lines}", path.strip_prefix(folder).unwrap_or(&path).display())
}

fn decoded(name: String, base64: &str) -> Result<Image, Problem> {
    let data = BASE64_STANDARD
        .decode(base64)
        .map_err(|error| Problem::invalid(format!("an image is not base64: {error}")))?;
    Ok(Image { name, data })
}

fn unsupported() -> Problem {
    Problem::invalid("a prompt can hold only text, files and images").hint("Leave the rest out.")
}

/// The servers as the text of an `mcp.config.json`. The daemon says why it cannot use one.
pub fn mcp_config(servers: &[McpServer]) -> String {
    let pair = |name: &String, value: &str| (name.clone(), Value::from(value));
    let entries = servers.iter().filter_map(|server| match server {
        McpServer::Stdio(server) => {
            let env: Map<_, _> = server.env.iter().map(|one| pair(&one.name, &one.value)).collect();
            Some((server.name.clone(), json!({"command": server.command, "args": server.args, "env": env})))
        }
        McpServer::Http(server) => {
            let headers: Map<_, _> = server.headers.iter().map(|one| pair(&one.name, &one.value)).collect();
            Some((server.name.clone(), json!({"url": server.url, "headers": headers})))
        }
        McpServer::Sse(server) => Some((server.name.clone(), json!({"type": "sse"}))),
        _ => None,
    });
    json!({"mcpServers": Map::from_iter(entries)}).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(blocks: Value) -> Result<SubmitRequest, Problem> {
        task(serde_json::from_value(blocks).unwrap(), Path::new("/w"))
    }

    #[test]
    fn mentions_stay_in_place_and_their_contents_follow() {
        let request = check(json!([
            {"type": "text", "text": "Compare"},
            {"type": "resource_link", "name": "a", "uri": "file:///w/src/%E5%AF%86.rs"},
            {"type": "text", "text": " with "},
            {"type": "resource", "resource": {"uri": "file:///x/b.md#L1:2", "text": "```\nb"}},
            {"type": "resource_link", "name": "c", "uri": "https://a.test/c"},
            {"type": "image", "mimeType": "image/png", "data": "YQ=="},
        ]));
        let task = "Compare @src/密.rs with @/x/b.md (L1:2) https://a.test/c\n\n\
                    @/x/b.md (L1:2), as the editor has it:\n````\n```\nb\n````";
        let images = vec![Image { name: String::new(), data: b"a".into() }];
        assert_eq!(request, Ok(SubmitRequest { task: task.into(), images, ..SubmitRequest::default() }));
    }

    #[test]
    fn sound_is_refused() {
        assert_eq!(
            check(json!([{"type": "audio", "mimeType": "audio/wav", "data": ""}])),
            Err(unsupported())
        );
    }
}
