//! How a task finds its agent type and its model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Words match whole and in any case, outside code, logs and paths. A final `*` stands for any ending.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Routing {
    /// Off, it overrides both `agents` and `models`.
    pub enabled: bool,
    /// Off, every task goes to `coding`.
    pub agents: bool,
    /// Off, no rule chooses Pro.
    pub models: bool,
    pub pro_model: String,
    /// Words that ask for Pro.
    pub pro_words: Vec<String>,
    /// Subjects in which a mistake costs more than Pro does.
    pub pro_topics: Vec<String>,
    /// A task about this many files gets Pro. With 0, neither files nor modules count.
    pub pro_files: usize,
    /// Tried in order, before the built-in rules.
    pub rules: Vec<RoutingRule>,
}

/// Sends a task that has any of the words to an agent type.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RoutingRule {
    pub words: Vec<String>,
    pub agent: String,
}

const PRO_WORDS: &str = "仔细,深度,完全审查,pro";
const PRO_TOPICS: &str = "security,vulnerab*,sql injection,command injection,xss,csrf,ssrf,authentication,\
    authorization,oauth*,jwt,password*,access token*,安全,漏洞,sql 注入,鉴权,越权,攻击,密码,\
    crypto*,encrypt*,decrypt*,cipher*,hmac,aes,rsa,加密,解密,密钥,\
    payment*,billing,refund*,credit card*,支付,付款,退款,扣款,计费,\
    refactor*,restructur*,rearchitect*,重构";

impl Default for Routing {
    fn default() -> Self {
        let list = |words: &str| words.split(',').map(str::to_owned).collect();
        Self {
            enabled: true,
            agents: true,
            models: true,
            pro_model: "deepseek-v4-pro".to_owned(),
            pro_words: list(PRO_WORDS),
            pro_topics: list(PRO_TOPICS),
            pro_files: 5,
            rules: Vec::new(),
        }
    }
}
