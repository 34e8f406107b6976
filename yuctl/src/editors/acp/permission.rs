//! A run's question as a request for permission.

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest, SessionId,
    ToolCallUpdate,
};
use yu_proto::v1::{Decision, Question};

use super::Editor;
use crate::render::approval;

/// Anything but the choice of an option that allows is a denial. Dropping this withdraws the request.
pub fn ask(
    editor: &Editor,
    session: &SessionId,
    call: ToolCallUpdate,
    question: &Question,
) -> impl Future<Output = Decision> + use<> {
    let wanted = question.permissions.join(", ");
    let prefixes = approval::prefixes(question);
    let mut choices = vec![
        (Decision::Once, PermissionOptionKind::AllowOnce, format!("Allow {wanted} once")),
        (Decision::Session, PermissionOptionKind::AllowAlways, format!("Allow {wanted} for this session")),
        (
            Decision::Prefix,
            PermissionOptionKind::AllowAlways,
            format!("Always allow {wanted} for {prefixes} here"),
        ),
        (Decision::Denied, PermissionOptionKind::RejectOnce, "Deny".into()),
    ];
    choices.retain(|(decision, ..)| *decision != Decision::Prefix || !prefixes.is_empty());
    let options = choices
        .into_iter()
        .map(|(decision, kind, name)| PermissionOption::new(decision.as_str_name(), name, kind));
    let request =
        editor.send_request(RequestPermissionRequest::new(session.clone(), call, options.collect()));
    async move {
        let chosen = match request.block_task().await.map(|response| response.outcome) {
            Ok(RequestPermissionOutcome::Selected(chosen)) => {
                Decision::from_str_name(&chosen.option_id.to_string())
            }
            _ => None,
        };
        chosen.unwrap_or(Decision::Denied)
    }
}
