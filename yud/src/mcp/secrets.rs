//! Keeping what a server was given out of what it says, which is stored and sent to the model.

use std::cmp::Reverse;

use crate::config::looks_secret;

/// A shorter value is a placeholder or a switch, and hiding it would garble other text.
const SHORTEST: usize = 8;

/// The longest first, since one may hold another.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Notes a variable or a header if it looks like a secret.
    pub fn consider(&mut self, name: &str, value: &str) {
        if name.to_ascii_lowercase().ends_with("authorization") {
            // Without the scheme.
            self.add(value.split_whitespace().last().unwrap_or_default());
        } else if looks_secret(name, value.as_ref()) {
            self.add(value);
        }
    }

    fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST {
            let in_json = serde_json::Value::from(secret).to_string();
            self.0.extend([secret.to_owned(), in_json[1..in_json.len() - 1].to_owned()]);
            self.0.sort_by_key(|secret| Reverse(secret.len()));
            self.0.dedup();
        }
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text: String, secret| text.replace(secret, "[secret]"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_hidden_also_in_json_and_ordinary_values_are_not() {
        let mut secrets = Secrets::default();
        let given = [
            ("Authorization", "Bearer abcdefgh"),
            ("DB_PASSWORD", "quo\"te-it"),
            ("USE_KEY", "1"),
            ("HOME", "/home/ada"),
        ];
        given.into_iter().for_each(|(name, value)| secrets.consider(name, value));
        assert_eq!(
            secrets.hide(r#"abcdefgh "quo\"te-it" 1 /home/ada"#),
            r#"[secret] "[secret]" 1 /home/ada"#
        );
    }
}
