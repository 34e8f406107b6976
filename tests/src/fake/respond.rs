//! From the bytes of a request to the bytes of its response.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract;
use axum::http::{HeaderMap, Response};
use bytes::Bytes;
use deepseek_recipe::openai::ChatCompletionRequest;
use deepseek_recipe::request::{
    ConversationRequest, ConversionError, ConversionOptions, ModelVersion, ProtocolRequest,
    ReasoningContentBehavior,
};
use deepseek_recipe::stream::{InferenceChunk, InferenceFinishReason, PromptUsage, StreamProcessor};
use deepseek_recipe_encoding::PromptEncoding;
use deepseek_recipe_encoding::dsv4::DeepseekV4Encoding;
use deepseek_recipe_encoding::dsv41::DeepseekV41Encoding;
use futures::{Stream, StreamExt, stream};

use super::cache::{BYTES_PER_TOKEN, Owner, tokens};
use super::turn::{error_body, event};
use super::{Fault, Request, State, Turn};

const CONTEXT_TOKENS: u32 = 1_048_576;
const MODELS: [(&str, ModelVersion); 3] = [
    ("deepseek-flash", ModelVersion::DeepseekV41Flash),
    ("deepseek-v4-flash", ModelVersion::DeepseekV41Flash),
    ("deepseek-v4-pro", ModelVersion::DeepseekV4Pro),
];
const KEEP_ALIVE: &str = ": keep-alive\n\n";
const KEEP_ALIVE_EVERY: Duration = Duration::from_millis(10);

pub(super) async fn respond(
    extract::State(state): extract::State<Arc<State>>,
    headers: HeaderMap,
    body: Body,
) -> Response<Body> {
    // A client that died while sending has asked nothing.
    let Ok(raw) = to_bytes(body, usize::MAX).await else { return Response::default() };
    serve(&state, &headers, &raw).await.unwrap_or_else(|refusal| {
        let (status, message) = (refusal.status_code(), refusal.to_string());
        let response = plain(status, error_body(&message), &[]);
        state.refusals.lock().push(message);
        response
    })
}

async fn serve(state: &State, headers: &HeaderMap, raw: &[u8]) -> Result<Response<Body>, ConversionError> {
    let (converted, prompt) = validate(raw)?;
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let key =
        header("authorization").strip_prefix("Bearer ").ok_or(ConversionError::bad_request("no key"))?;
    let owner = Owner { key, version: converted.model_version };
    let hit = state.cache.lock().hit(owner, &prompt);
    let request = Request {
        raw: String::from_utf8_lossy(raw).into(),
        body: serde_json::from_slice(raw).unwrap(),
        key: key.into(),
        host: header("host").into(),
        hit,
        miss: tokens(&prompt) - hit,
        prompt,
    };
    let part = state.parts.lock().iter().rfind(|part| request.user_said(&part.task)).cloned();
    let turn =
        part.ok_or(ConversionError::bad_request("no script has this task"))?.answer(request.clone()).await;
    if let Some(Fault::Status { status, body, headers }) = turn.fault {
        return Ok(plain(status, body, &headers));
    }

    let mut output = turn.generated(converted.model_version);
    let mut finish_reason = InferenceFinishReason::Stop;
    if matches!(turn.fault, Some(Fault::Length)) {
        output.truncate(output.floor_char_boundary(output.len() / 2));
        finish_reason = InferenceFinishReason::Length;
    }
    if converted.conversation.thinking_mode {
        output = format!("{}</think>{output}", turn.reasoning);
    }
    state.cache.lock().store(owner, &request.prompt, &output);
    let events = events(converted, &request, &output, finish_reason).await;
    let body = Body::from_stream(deliver(events, turn));
    Ok(Response::builder().header("content-type", "text/event-stream; charset=utf-8").body(body).unwrap())
}

/// The hosted API's own checks, and the prompt that passes them.
fn validate(raw: &[u8]) -> Result<(ConversationRequest, String), ConversionError> {
    let options = ConversionOptions::new()
        .with_reasoning_content_behavior(ReasoningContentBehavior::Reject)
        .with_model_versions_by_name(MODELS);
    let parsed: ChatCompletionRequest =
        serde_json::from_slice(raw).map_err(|error| ConversionError::bad_request(error.to_string()))?;
    let converted = parsed.convert(options)?;
    let rendered = match converted.model_version {
        ModelVersion::DeepseekV4Pro => DeepseekV4Encoding::new().render_conversation(&converted.conversation),
        _ => DeepseekV41Encoding::new().render_conversation(&converted.conversation),
    };
    converted.resolve_max_tokens(tokens(&rendered.prompt) as u32, CONTEXT_TOKENS)?;
    if !converted.stream {
        return Err(ConversionError::bad_request("the fake only streams"));
    }
    Ok((converted, rendered.prompt))
}

/// Feeds the output to the library a token at a time. The last event has the finish reason.
async fn events(
    converted: ConversationRequest,
    request: &Request,
    mut output: &str,
    finish_reason: InferenceFinishReason,
) -> Vec<String> {
    let prompt_usage =
        PromptUsage { prompt_tokens: request.hit + request.miss, prompt_cache_hit_tokens: request.hit };
    let mut inference = vec![InferenceChunk::Ready { system_fingerprint: None, prompt_usage }];
    while !output.is_empty() {
        let token;
        (token, output) = output.split_at(output.ceil_char_boundary(BYTES_PER_TOKEN));
        inference.push(InferenceChunk::Text { content: token.into(), token_count: 1 });
    }
    inference.push(InferenceChunk::Finish { finish_reason });

    let model = request.body["model"].as_str().unwrap().into();
    let generator = ChatCompletionRequest::chunk_generator(&converted, "scripted".into(), model);
    let chunks = StreamProcessor::new(generator, converted.parsing_options)
        .into_protocol_stream(stream::iter(inference));
    chunks.map(|chunk| event(serde_json::to_string(&chunk.unwrap()).unwrap())).collect().await
}

fn deliver(mut events: Vec<String>, Turn { fault, pace, .. }: Turn) -> impl Stream<Item = io::Result<Bytes>> {
    let keep_alives = stream::repeat(()).then(|()| async {
        tokio::time::sleep(KEEP_ALIVE_EVERY).await;
        Ok(KEEP_ALIVE.into())
    });
    let unfinished = events.len() - 1;
    events.push(event("[DONE]"));
    let late = || event(error_body("The request did not start within the 900-second timeout limit"));
    let (events, ending) = match &fault {
        Some(Fault::Cut) => {
            (events[..unfinished].into(), stream::iter([Err(io::Error::other("cut"))]).boxed())
        }
        Some(Fault::Stall) => (events[..unfinished].into(), keep_alives.boxed()),
        Some(Fault::KeepAlivesOnly) => (events[..1].into(), keep_alives.boxed()),
        Some(Fault::ErrorIn200) => (vec![late()], stream::empty().boxed()),
        Some(Fault::Raw(raw)) => (vec![raw.clone()], stream::empty().boxed()),
        Some(Fault::Status { .. } | Fault::Bytewise | Fault::Length) | None => {
            (events, stream::empty().boxed())
        }
    };
    let size = if matches!(fault, Some(Fault::Bytewise)) { 1 } else { usize::MAX };
    let events = std::iter::once(KEEP_ALIVE).chain(events.iter().map(String::as_str));
    let pieces: Vec<_> =
        events.flat_map(|event| event.as_bytes().chunks(size)).map(Bytes::copy_from_slice).collect();
    stream::iter(pieces).map(Ok).chain(ending).then(move |piece| async move {
        // Either pause lets the server send what it has.
        if pace.is_zero() {
            tokio::task::yield_now().await
        } else {
            tokio::time::sleep(pace).await
        }
        piece
    })
}

fn plain(status: u16, body: String, headers: &[(&str, String)]) -> Response<Body> {
    let kind = if body.starts_with('<') { "text/html" } else { "application/json" };
    let response = Response::builder().status(status).header("content-type", kind);
    headers
        .iter()
        .fold(response, |response, (name, value)| response.header(*name, value))
        .body(body.into())
        .unwrap()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn it_refuses_what_the_hosted_api_refuses() {
        let user = json!({"role": "user", "content": "Go."});
        let calls = json!([{"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}]);
        let assistant = |reasoning: Value| json!({"role": "assistant", "content": "", "reasoning_content": reasoning, "tool_calls": calls});
        let result = json!({"role": "tool", "tool_call_id": "1", "content": "ok"});
        let refusal = |messages: Value| {
            let body = json!({"model": "deepseek-flash", "stream": true, "messages": messages});
            validate(body.to_string().as_bytes()).err().map(|refusal| refusal.to_string())
        };
        assert_eq!(refusal(json!([user, assistant("".into()), result])), None);
        for (messages, expected) in [
            (json!([user, assistant(Value::Null), result]), "must be passed back"),
            (json!([user, assistant("".into()), user]), "tool_call"),
            (json!([user, result]), "must be a response to a preceding message"),
        ] {
            let refusal = refusal(messages).unwrap();
            assert!(refusal.contains(expected), "{refusal}");
        }
    }
}
