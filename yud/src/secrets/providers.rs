//! Tokens that their providers mark with a prefix.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Hit, compile, shape};

/// Where two rules match at one place, the earlier names the finding. Lengths are open-ended where a
/// provider says that its tokens may grow.
const RULES: &[(&str, &str)] = &[
    ("deepseek-key", r"sk-[0-9a-f]{32}\b"),
    ("anthropic-key", r"sk-ant-[a-z]{3,5}[0-9]{2}-[\w-]{32,}"),
    ("openrouter-key", r"sk-or-v1-[0-9a-f]{48,}"),
    ("openai-key", r"sk-(?:proj|svcacct|admin)-[\w-]{32,}"),
    // OpenAI's older keys, and those of the many services that copy its API.
    ("model-api-key", r"sk-[[:alnum:]]{24,}"),
    ("groq-key", r"gsk_[[:alnum:]]{48,}"),
    ("xai-key", r"xai-[[:alnum:]]{64,}"),
    ("hugging-face-token", r"hf_[[:alnum:]]{34,}"),
    ("github-token", r"gh[pousr]_[[:alnum:]]{36,}|ghs_[0-9]+_[\w.-]{36,}|github_pat_\w{50,}"),
    ("gitlab-token", r"gl(?:pat|dt|rt|ptt|cbt|oas|soat|agent)-[\w-]{20,}(?:\.[[:alnum:]]+)*"),
    ("aws-access-key", r"A[KS]IA[A-Z0-9]{16}\b"),
    ("alibaba-access-key", r"LTAI[[:alnum:]]{16,20}\b"),
    ("tencent-secret-id", r"AKID[[:alnum:]]{32}\b"),
    ("google-api-key", r"AIza[\w-]{35}"),
    ("google-oauth-secret", r"GOCSPX-[\w-]{28,}|ya29\.[\w.-]{50,}"),
    ("digitalocean-token", r"do[opr]_v1_[0-9a-f]{64}"),
    ("slack-token", r"x(?:ox[abeprs]|app)-[0-9]+-[[:alnum:]-]{16,}"),
    ("slack-webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/[[:alnum:]/]{40,}"),
    ("discord-webhook", r"discord(?:app)?\.com/api/webhooks/[0-9]{17,}/[\w-]{60,}"),
    ("stripe-key", r"[sr]k_(?:live|test)_[[:alnum:]]{24,}|whsec_[[:alnum:]+/]{32,}"),
    ("sendgrid-key", r"SG\.[\w-]{22}\.[\w-]{43}"),
    ("shopify-token", r"shp(?:at|ca|pa|ss)_[0-9a-f]{32}"),
    ("npm-token", r"npm_[[:alnum:]]{36,}"),
    ("pypi-token", r"pypi-AgE[\w-]{60,}"),
    ("rubygems-key", r"rubygems_[0-9a-f]{48}"),
    ("docker-token", r"dckr_[op]at_[\w-]{27,}"),
    ("vault-token", r"hv[sbr]\.[\w-]{24,}"),
    ("age-identity", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    ("json-web-token", r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{32,}"),
];

static PATTERNS: LazyLock<Vec<(&str, Regex)>> =
    LazyLock::new(|| RULES.iter().map(|&(rule, pattern)| (rule, compile(pattern))).collect());

pub fn find(text: &[u8]) -> impl Iterator<Item = Hit> {
    PATTERNS.iter().flat_map(move |&(rule, ref pattern)| {
        let is_token = |found: &regex::bytes::Match| {
            starts_a_word(&text[..found.start()]) && !shape::is_placeholder(found.as_bytes())
        };
        pattern.find_iter(text).filter(is_token).map(move |found| Hit { rule, span: found.range() })
    })
}

/// Long base64 holds every short prefix somewhere, and `task-` ends in `sk-`.
fn starts_a_word(before: &[u8]) -> bool {
    match before {
        [] | [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}
