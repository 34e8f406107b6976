use super::*;

fn source(path: &str, text: &str) -> Source {
    Source::new(path.into(), Language::of(path.as_ref()).unwrap(), text)
}

/// Also as Windows saves the file.
#[track_caller]
fn check_outline(path: &str, text: &str, expected: &str) {
    let outline = |text: &str| {
        let source = source(path, text);
        source.declarations().iter().map(|it| source.symbol(it)).collect::<Vec<_>>()
    };
    let shown: Vec<_> = outline(text).iter().map(|it| format!("{} {}", it.kind, it.name)).collect();
    assert_eq!(shown.join(", "), expected);
    assert_eq!(outline(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), outline(text));
}

#[test]
fn each_language_has_an_outline() {
    check_outline(
        "a.rs",
        "struct A<T> { x: T }\nimpl<T> Show for m::A<T> { fn f() { let y = 1; } }\nmod m { enum E { V } }\nconst C: u8 = 1;",
        "struct A, field A.x, impl A, function A.f, module m, enum m.E, variant m.E.V, constant C",
    );
    check_outline(
        "a.py",
        "X = 1\ntype T = int\nclass A:\n    n: int\n    @property\n    async def f(self):\n        y = 1\n        def g(): ...\n",
        "variable X, type T, class A, field A.n, function A.f, function A.f.g",
    );
    check_outline(
        "a.go",
        "package a\ntype A[T any] struct { x, y T }\ntype I interface { M() }\nfunc (a *A[T]) M() { var z int }\nvar (\n v = w\n)\nconst B, C = 1, 2\n",
        "struct A, field A.x, field A.y, interface I, method I.M, method A.M, variable v, constant B, constant C",
    );
    check_outline(
        "a.jsx",
        "export const f = () => { let y; return <b/> };\nvar n = 1;\nclass A { #x; m() {} }\nexports.g = function () {};",
        "function f, variable n, class A, field A.#x, method A.m, function g",
    );
    for path in ["a.ts", "a.tsx"] {
        check_outline(
            path,
            "interface I { x: 1; m(): void }\nnamespace N { export abstract class A { y = 1 } }\nenum E { P, Q = 2 }\ntype T = { z: 1 };",
            "interface I, field I.x, method I.m, module N, class N.A, field N.A.y, enum E, variant E.P, variant E.Q, type T, field T.z",
        );
    }
    check_outline("broken.py", "def f(): pass\n)))\ndef g(): pass\n", "function f, function g");
}

#[test]
fn a_symbol_has_its_lines_and_its_signature() {
    let source = source("a.rs", "\n/* é */ pub fn f(\n    a: u8,\n) -> u8 {\n    a\n}\n");
    let symbol = source.symbol(&source.declarations()[0]);
    assert_eq!((symbol.line, symbol.column, symbol.end_line), (2, 16, 6));
    assert_eq!(symbol.signature, "pub fn f( a: u8, ) -> u8");
}

#[test]
fn mentions_are_identifiers_and_some_are_calls() {
    for (path, text, calls) in [
        ("a.rs", "fn g() { f(f); m::f::<u8>(); x.f(); f.x(); f!(f(1), f); \"f\"; ff(); } // f()", "ynyynyyn"),
        ("a.py", "@f\ndef g(): f(f); x.f(); f.x(); 'f'; f'{f()}' # f()", "yynyny"),
        ("a.go", "package a\nfunc g() { f(f); x.f(); f.x(); _ = `f` } // f()", "ynyn"),
        ("a.tsx", "f(f); x?.f(); new f(); f.x(); <f />; ({ f }); 'f'; // f()", "ynyynyn"),
    ] {
        let source = source(path, text);
        let found = source.mentions("f").into_iter().map(|at| if source.is_call(at) { 'y' } else { 'n' });
        assert_eq!(found.collect::<String>(), calls, "{path}");
        assert_eq!([source.is_comment(text.len() - 3), source.is_comment(0)], [true, false]);
    }
}

#[test]
fn positions_count_utf16_and_stop_at_a_lines_end() {
    let source = source("a.py", "\u{feff}a\r\n'😀é'; b\r\n");
    let at = source.text.find('b').unwrap();
    assert_eq!(source.position(at), Position { line: 1, character: 7 });
    let offsets =
        [(1, 7), (0, 9), (9, 0)].map(|(line, character)| source.offset(Position { line, character }));
    assert_eq!(offsets, [at, 1, source.text.len()]);
}

#[test]
fn a_name_is_an_identifier_and_no_keyword() {
    let names = ["größe", "_a1", "class", "$a", "r#type", "type", "1a", "a b", ""];
    let allowed =
        |language: Language| names.into_iter().filter(|name| language.allows_name(name)).collect::<Vec<_>>();
    assert_eq!(allowed(Language::Rust), ["größe", "_a1", "class", "r#type"]);
    assert_eq!(allowed(Language::TypeScript), ["größe", "_a1", "$a", "type"]);
}
