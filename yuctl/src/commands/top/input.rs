//! The bytes that a terminal sends, as keys.

use crate::render::top::Key;

#[derive(Debug, PartialEq)]
pub enum Input {
    Key(Key),
    Interrupt,
    Suspend,
    Redraw,
}

/// A terminal sends a key's sequence in one piece, so an escape byte with nothing after it is the Esc key.
pub fn parse(mut bytes: &[u8]) -> Vec<Input> {
    let mut inputs = Vec::new();
    while let [first, rest @ ..] = bytes {
        bytes = rest;
        inputs.extend(match (first, rest) {
            (0x1b, [b'[' | b'O', rest @ ..]) => {
                let length = rest.iter().position(|byte| *byte >= b'@').map_or(rest.len(), |last| last + 1);
                bytes = &rest[length..];
                named(&rest[..length]).map(Input::Key)
            }
            (0x1b, _) => Some(Input::Key(Key::Escape)),
            (0x03, _) => Some(Input::Interrupt),
            (0x0c, _) => Some(Input::Redraw),
            (0x1a, _) => Some(Input::Suspend),
            (b'\r' | b'\n', _) => Some(Input::Key(Key::Enter)),
            (b' '..=b'~', _) => Some(Input::Key(Key::Char(char::from(*first)))),
            _ => None,
        });
    }
    inputs
}

fn named(sequence: &[u8]) -> Option<Key> {
    match sequence {
        b"A" => Some(Key::Up),
        b"B" => Some(Key::Down),
        b"5~" => Some(Key::PageUp),
        b"6~" => Some(Key::PageDown),
        b"H" | b"1~" | b"7~" => Some(Key::Home),
        b"F" | b"4~" | b"8~" => Some(Key::End),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_become_keys_and_unknown_ones_leave_no_letters_behind() {
        let keys = [Key::Up, Key::Down, Key::PageDown, Key::Char('j'), Key::Enter, Key::Escape];
        assert_eq!(parse("\x1b[A\x1bOB\x1b[6~\x1b[1;2y\x1b[c汉j\r\x1b".as_bytes()), keys.map(Input::Key));
        assert_eq!(parse(b"\x03\x1b[1;"), [Input::Interrupt]);
    }
}
