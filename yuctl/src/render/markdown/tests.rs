use super::*;
use crate::render::text::{styled, unstyled};

const DOCUMENT: &str = "\
# The fix

The parser dropped the **last token** of a `Vec<T>`, as [the report](https://example.com/7) says.
解析器丢掉了最后一个词元，现在已经修复，所有测试都通过了。

1. Read the *input* to its very end, whatever it holds
   - nested, with ~~no~~ code:

     ```sh
     make test
     ```
2. Flush

- [x] done

- [ ] open

> Quoted text that is long enough to need a second line.
>
> More.

```rust
fn main() {

\tflush();
}
```

| File | Lines | What changed |
|---|--:|---|
| `parse.rs` | 12 | Flushes the last token at the end of input |
| 词法.rs | 3 | 无 |

---
Done: <https://example.com>
";

#[test]
fn a_document_fits_wide_and_narrow_terminals() {
    for width in [72, 40, 24] {
        insta::assert_snapshot!(format!("document_at_{width}"), unstyled(&render(DOCUMENT, width)));
    }
}

#[test]
fn inline_styles_nest() {
    let wanted = Line::plain("a ")
        .with("b ", theme::BOLD)
        .with("c", theme::BOLD.italic())
        .with("d", theme::ACCENT.bold())
        .with(" ", theme::PLAIN)
        .with("e", theme::PLAIN.underline())
        .with(" (f)", theme::DIM);
    assert_eq!(render("a **b *c*`d`** [e](f)", 80), [wanted]);
}

#[test]
fn entities_cannot_smuggle_control_characters() {
    let lines = render("&#27;[2J a&#13;b&#10;c &#x202e; [x](&#27;y)", 80);
    assert_eq!(unstyled(&lines), "␛[2J a␍b␊c \\u{202e} x (␛y)\n");
}

#[test]
fn the_address_of_a_reference_link_survives_streaming() {
    assert_eq!(
        unstyled(&streamed("See [it][1].\n\n[1]: https://a.b\n", 1)),
        "See [it][1].\n\n[1]: https://a.b\n"
    );
}

fn streamed(source: &str, size: usize) -> Vec<Line> {
    let mut stream = Stream::default();
    let mut lines = Vec::new();
    let mut rest = source;
    while !rest.is_empty() {
        let (chunk, after) = rest.split_at(rest.ceil_char_boundary(size));
        lines.extend(stream.push(chunk, 40));
        rest = after;
    }
    lines.extend(stream.finish(40));
    lines
}

#[test]
fn streaming_gives_the_lines_of_the_whole_however_the_text_is_cut() {
    for size in 1..40 {
        assert_eq!(styled(&streamed(DOCUMENT, size)), styled(&render(DOCUMENT, 40)), "in pieces of {size}");
    }
}

#[test]
fn streaming_a_jumble_of_blocks_loses_and_repeats_nothing() {
    // Only the spacing may differ, around a block that is empty.
    let has_text =
        |line: &Line| !unstyled(std::slice::from_ref(line)).trim_matches([' ', '│', '\n']).is_empty();
    let text = |lines: Vec<Line>| styled(&Vec::from_iter(lines.into_iter().filter(has_text)));
    let lines: Vec<&str> = DOCUMENT.lines().chain(["", "", "===", "    indented", "#tag", "<div>"]).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let source = [(); 10].map(|()| lines[random.usize(..lines.len())]).join("\n");
        assert_eq!(text(streamed(&source, random.usize(1..24))), text(render(&source, 40)), "{source:?}");
    }
}

#[test]
fn only_the_open_part_of_a_long_block_is_kept() {
    for (opening, repeated, open) in [("```\n", "code\n", "  code\n"), ("", "- item\n", "• item\n• item\n")]
    {
        let mut stream = Stream::default();
        stream.push(opening, 40);
        let settled: usize = (0..100).map(|_| stream.push(repeated, 40).len()).sum();
        stream.push(repeated.trim_end(), 40);
        assert_eq!((unstyled(stream.preview()).as_str(), settled + stream.preview().len()), (open, 101));
    }
}
