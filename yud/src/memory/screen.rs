//! Keeping secrets out of memory, which is shown and sent again long after anyone thinks of it.
//!
//! A wrong refusal costs only a rewording, so this is stricter than the scan that can hold up a commit.

use secrecy::SecretString;
use yu_proto::Problem;

use crate::config::looks_secret;
use crate::secrets;

const PASSWORD_NAMES: [&str; 5] = ["password", "passwd", "passphrase", "secret", "密码"];
const SHORTEST_PASSWORD: usize = 6;

pub fn refuse_secrets(text: &str, known: &[SecretString]) -> Result<(), Problem> {
    // The scanner reads code, which assigns with a sign where prose has a word.
    let code = text.replace(" is ", " = ").replace(['是', '：'], " = ");
    let is_secret = code.split_whitespace().map(bare).any(is_credential)
        || assigns_password(&code)
        || !secrets::scan("", &code, known).is_empty();
    if is_secret { Err(refusal()) } else { Ok(()) }
}

pub fn refuse_secret_fact(key: &str, value: &str, known: &[SecretString]) -> Result<(), Problem> {
    // A password that a person chose does not look random, so only its key gives it away.
    if names_password(key) && !value.contains(char::is_whitespace) && !says_where(value) {
        return Err(refusal());
    }
    // After its key, a random value is known for what it is.
    refuse_secrets(&format!("{key} = {value}"), known)
}

/// A provider's token, or an address with its password.
fn is_credential(word: &str) -> bool {
    let value =
        word.split_once('=').filter(|(name, _)| !name.contains(':')).map_or(word, |(_, value)| bare(value));
    !value.contains(['$', '<', '*']) && looks_secret("", value.as_ref())
}

/// In a sentence, a digit tells a password from the words that say where it is kept.
fn assigns_password(code: &str) -> bool {
    code.match_indices(['=', ':']).any(|(at, _)| {
        let name = code[..at].trim_end_matches([' ', '"', '\'', '`']);
        names_password(name) && {
            let value = bare(code[at + 1..].split_whitespace().next().unwrap_or_default());
            value.len() >= SHORTEST_PASSWORD
                && value.contains(|c: char| c.is_ascii_digit())
                && !says_where(value)
        }
    })
}

fn names_password(name: &str) -> bool {
    PASSWORD_NAMES.iter().any(|ending| {
        let end = name.len().checked_sub(ending.len()).and_then(|start| name.get(start..));
        end.is_some_and(|end| end.eq_ignore_ascii_case(ending))
    })
}

fn says_where(value: &str) -> bool {
    value.starts_with(['$', '/', '~']) || !value.is_ascii()
}

fn bare(word: &str) -> &str {
    word.trim_matches(|c| "\"'`(),.;，。".contains(c))
}

fn refusal() -> Problem {
    Problem::invalid("that looks like a secret, and was not stored").hint("Store where it is kept instead.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_refused_and_the_place_where_it_is_kept_is_not() {
        let random = ["q7Zk2LmV9xRb", "4TnW8cYd1HsJ"].concat();
        let patterned = ["sk-", &"0123456789abcdef".repeat(2)].concat();
        for (key, value, is_refused) in [
            ("api key", random.as_str(), true),
            ("staging", &format!("The token is {random}"), true),
            ("model", &format!("Set KEY=\"{patterned}\" first."), true),
            ("db_password", "hunter2", true),
            ("staging", "The admin's password is hunter2.", true),
            ("staging", "Password: Tr0ub4dor&3", true),
            ("测试库", "密码是hunter2。", true),
            ("db", "postgres://app:hunter2@db.example.com/app?ssl=1", true),
            ("db", "postgres://app:$DB_PASSWORD@db.example.com/app", false),
            ("db_password", "$DB_PASSWORD", false),
            ("db_password", "in the team's vault", false),
            ("staging", "The password is rotated every 30 days.", false),
            ("baseline", "commit 3f2a9c1d7b6e4a5f8c0d9e1b2a3c4d5e6f708192", false),
        ] {
            assert_eq!(refuse_secret_fact(key, value, &[]).is_err(), is_refused, "{key}: {value}");
        }
    }
}
