//! Keeps text from a model, a command or a path from steering the terminal.

/// Shows each control character as a symbol. Tabs and line ends stay, CRLF as LF.
pub fn visible(text: &str) -> String {
    const CONTROL_PICTURES: u32 = 0x2400;
    let mut shown = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\r' if chars.peek() == Some(&'\n') => {}
            '\t' | '\n' => shown.push(c),
            '\0'..' ' => shown.extend(char::from_u32(CONTROL_PICTURES + u32::from(c))),
            _ if steers(c) => shown.extend(c.escape_unicode()),
            _ => shown.push(c),
        }
    }
    shown
}

/// The same JSON value, with escapes for the control characters that JSON allows bare.
pub fn harmless_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if steers(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// C0, DEL and C1; Unicode's line separators; and its bidirectional overrides and isolates.
fn steers(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "\x1b]0;title\x07a\rb\r\n\t\u{9b}2J\x7f\u{202e}汉";

    #[test]
    fn control_characters_become_symbols() {
        assert_eq!(visible(HOSTILE), "␛]0;title␇a␍b\n\t\\u{9b}2J\\u{7f}\\u{202e}汉");
    }

    #[test]
    fn json_keeps_its_value_and_loses_its_bare_controls() {
        let json = harmless_json(&serde_json::to_string(HOSTILE).unwrap());
        assert_eq!(json, r#""\u001b]0;title\u0007a\rb\r\n\t\u009b2J\u007f\u202e汉""#);
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), HOSTILE);
    }
}
