use super::*;

/// The new text and the notes, or the refusal.
fn extracted(text: &str, line: Option<u32>) -> String {
    let source = Source::new("a.ts".into(), Language::TypeScript, text);
    match propose(&source, "a.ts", &Place { path: "a.ts".into(), line, column: None }, "Shape") {
        Ok(Proposal { mut edits, notes, .. }) => {
            String::from_utf8(edits.remove(0).after.unwrap()).unwrap() + &notes.concat()
        }
        Err(Problem { cause, hint, .. }) => format!("{cause}\n{}", hint.unwrap_or_default()),
    }
}

/// Also as Windows saves the file.
#[track_caller]
fn check(before: &str, after: &str) {
    assert_eq!(extracted(before, None), after);
    let [before, after] = [before, after].map(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_eq!(extracted(&before, None), after);
}

#[test]
fn an_inline_type_and_its_copies_get_a_name() {
    check(
        "let a: 1; // a\n/** Doc. */\nfunction f(p: { x: { y: 1 } }) {}\nexport let b: {x: {y: 1};}[];\n",
        "let a: 1; // a\nexport interface Shape { x: { y: 1 } }\n\n/** Doc. */\nfunction f(p: Shape) {}\nexport let b: Shape[];\n",
    );
    check(
        "function f<K, V extends K[], W>(\n  p: {\n    v: V;\n  },\n) {}\n",
        "interface Shape<K, V extends K[]> {\n  v: V;\n}\n\nfunction f<K, V extends K[], W>(\n  p: Shape<K, V>,\n) {}\n",
    );
    check(
        "function f<T>() {\n  let p: {\n    v: T;\n  };\n}\n",
        "function f<T>() {\n  interface Shape {\n    v: T;\n  }\n\n  let p: Shape;\n}\n",
    );
    check(
        "function f(): void;\nfunction f(p?: { x: 1 }) {}\n",
        "interface Shape { x: 1 }\n\nfunction f(): void;\nfunction f(p?: Shape) {}\n",
    );
}

#[test]
fn a_class_gives_its_public_members() {
    let class = "class Box<T = 1> extends B implements I {
    /**
     * Doc.
     */
    readonly id = 0;
    static count = 0;
    #secret = 1;
    protected guard() {}
    seen = new Set<T>();
    on = (e: E) => {};
    constructor(public name: string, private key: K, plain: P) { super(); }
    get size(): number { return 1; }
    set size(n: number) {}
    async put<U>({ a = 1 }: O, n = 2, ...rest: U[]) { [].map(() => { return 1; }); }
    take(a: 1): T;
    take(a: any) { return a; }
    guess() { return f(); }
}
";
    let interface = "interface Shape<T = 1> {
    /**
     * Doc.
     */
    readonly id: number;
    seen: Set<T>;
    on: (e: E) => void;
    name: string;
    get size(): number;
    set size(n: number);
    put<U>(arg0: O, n?: number, ...rest: U[]): Promise<void>;
    take(a: 1): T;
    guess(): unknown;
}
";
    let note = "These have no written type, and are `unknown` in Shape: guess.";
    check(class, &format!("{interface}\n{}{note}", class.replace("implements I", "implements I, Shape<T>")));
    check(
        "export class A { m() {} }\n",
        "export interface Shape {\n  m(): void;\n}\n\nexport class A implements Shape { m() {} }\n",
    );
}

#[test]
fn a_line_chooses_among_several() {
    let text = "let a: { x: 1 };\nclass B { y = 1 }\n";
    assert!(extracted(text, None).ends_with("\na.ts:1:8  let a: { x: 1 };\na.ts:2:7  class B { y = 1 }"));
    assert!(extracted(text, Some(2)).contains("class B implements Shape"));
}

#[test]
fn what_cannot_be_an_interface_is_refused() {
    for (text, reason) in [
        ("type A = { x: 1 }; let m: { [K in 'a']: { k: K } };", "has no inline object type or class"),
        ("type M = { [K in 'a']: { k: K } };", "has no inline object type or class"),
        ("type A<T> = T extends (infer U)[] ? { u: U } : 1;", "has no inline object type or class"),
        ("function f(a: 1, b: { x: typeof a }) {}", "a.ts:1: the type depends on the parameter `a`"),
        ("class A { private x = 1 }", "no public members"),
        ("let a: { x: 1 };\nclass Shape {}", "already used at a.ts:2"),
        ("let a: { x: 1 };\nlet = = ;", "cannot parse a.ts:2"),
    ] {
        assert!(extracted(text, None).contains(reason), "{text}: {}", extracted(text, None));
    }
}
