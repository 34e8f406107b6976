//! Callers and renames through each of the built-in language servers, and extraction judged by `tsc`.

use yu_tests::scene::{Launch, Output, Scene};

use crate::language_servers::rust_variables;

fn yuctl(scene: &Scene, words: &str) -> Output {
    scene.yuctl(&words.split(' ').collect::<Vec<_>>()).envs(rust_variables()).finish()
}

/// In the files, `§` is the symbol `total`, which the first declares and `report` calls. Every other `total` is
/// something else, and `limit` is a name that it cannot take. `area` is a method with several declarations.
#[track_caller]
fn check(files: &[(&str, &str)]) {
    let named = |name: &str| files.iter().map(|(_, text)| text.replace('§', name)).collect::<Vec<_>>();
    let (home, before) = (files[0].0, named("total"));
    let project: Vec<_> = files.iter().zip(&before).map(|((path, _), text)| (*path, text.as_str())).collect();
    let scene = Scene::repository(&project);
    let texts = || files.iter().map(|(path, _)| scene.read(path)).collect::<Vec<_>>();

    // The first question meets a server that is still loading.
    let run =
        yuctl(&scene, &format!("refactor rename total amount {home} --json")).exits(0).last()["run"].clone();
    assert_eq!(texts(), named("amount"));
    yuctl(&scene, &format!("undo {}", run.as_str().unwrap())).exits(0);
    assert_eq!(texts(), before);

    let callers = yuctl(&scene, &format!("code callers total {home} --json")).exits(0).lines();
    let callers: Vec<_> = callers.iter().map(|it| format!("{} {}", it["within"], it["resolved"])).collect();
    assert_eq!(callers, [r#""report" true"#]);
    yuctl(&scene, "refactor rename total amount").exits(2).complains(&["is ambiguous", home]);
    yuctl(&scene, &format!("refactor rename total limit {home}")).exits(2).complains(&["limit"]);
    assert_eq!(texts(), before);

    yuctl(&scene, "refactor rename area size").exits(0);
    yuctl(&scene, "refactor rename report.limit most").exits(0);
    let expected = before.iter().map(|text| text.replace("area", "size").replace("limit", "most"));
    assert_eq!(texts(), expected.collect::<Vec<_>>());
}

#[test]
fn rust_analyzer_renames_by_scope() {
    check(&[
        ("src/cart.rs", "/// See [`total`].\npub fn §() -> u8 { 1 }\npub trait Shape { fn area(&self); }\n"),
        (
            "src/lib.rs",
            "pub mod cart;\nuse cart::§;\npub struct Bill { pub total: u8 }\npub fn report(limit: u8) -> u8 {\n\
             let _ = \"😀 total\"; §() + limit\n}\nimpl cart::Shape for Bill { fn area(&self) {} }\n",
        ),
        ("Cargo.toml", "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n"),
    ]);
}

#[test]
fn pyright_renames_by_scope() {
    check(&[
        (
            "cart.py",
            "\u{feff}def §():\r\n    '''The total.'''\r\nclass Shape:\r\n    @property\r\n    def area(self): ...\r\n    @area.setter\r\n    def area(self, to): ...\r\n",
        ),
        (
            "main.py",
            "from cart import §, Shape\nclass Bill(Shape):\n    def total(self): ...  # total\n\
             def report(limit):\n    return '😀 total', §(), limit\n",
        ),
    ]);
}

#[test]
fn typescript_language_server_renames_by_scope_without_a_project_file() {
    check(&[
        (
            "cart.ts",
            "/** The total. */\nexport function §() { return 1; }\nexport interface Shape { area(): void }\n",
        ),
        (
            "main.ts",
            "import { §, Shape } from './cart';\nclass Bill implements Shape { total() {} area() {} }\n\
             export function report(limit: number) {\n  return ['😀 total', §(), limit];\n}\n",
        ),
        ("plain.js", "import { § } from './cart';\nconsole.log(§);\n"),
    ]);
}

#[test]
fn gopls_renames_by_scope() {
    check(&[
        (
            "cart.go",
            "package a\n\n// total is one.\nfunc §() int { return 1 }\n\ntype Shape interface{ area() }\n",
        ),
        (
            "main.go",
            "package a\n\ntype Bill struct{ total int }\n\nfunc (Bill) area() {}\n\nvar _ Shape = Bill{}\n\n\
             func report(limit int) int {\n\treturn len(\"😀 total\") + §() + limit\n}\n",
        ),
        ("go.mod", "module a\n\ngo 1.22\n"),
    ]);
}

#[test]
fn a_rename_keeps_what_typescript_exports_and_shorthands_mean() {
    let scene = Scene::repository(&[
        ("a.ts", "export function total() { return 1; }\nexport const all = { total };\nall.total();\n"),
        ("index.ts", "export { total } from './a';\n"),
        ("user.ts", "import { total } from './index';\ntotal();\n"),
    ]);
    yuctl(&scene, "refactor rename total amount").exits(0);
    assert!(scene.read("a.ts").starts_with("export function amount()"));
    scene.command("tsc").args(["--strict", "--noEmit", "user.ts"]).finish().exits(0);
}

#[test]
fn an_override_that_pyright_leaves_is_named() {
    let scene =
        Scene::repository(&[("a.py", "class A:\n    def f(self): ...\nclass B(A):\n    def f(self): ...\n")]);
    yuctl(&scene, "refactor rename A.f g").exits(0).complains(&["These keep the name", "B.f (a.py:4)"]);
}

#[test]
fn extracted_interfaces_compile() {
    let text = "export class Store<T extends { id: string }> {
  readonly seen = new Map<string, T>();
  private hits = 0;
  constructor(public name: string) {}
  get size() { return this.seen.size + this.hits; }
  async put(item: T, { force = false }: Record<string, boolean> = {}) { if (force) this.seen.set(item.id, item); }
  pick<K extends keyof T>(query: { key: K; from: T }): T[K] { return query.from[query.key]; }
}
";
    let scene = Scene::repository(&[("a.ts", text)]);
    for words in ["Query a.ts:7", "Storing a.ts:3:14"] {
        yuctl(&scene, &format!("refactor extract {words}")).exits(0);
    }
    assert!(scene.read("a.ts").contains("implements Storing<T>"));
    scene.command("tsc").args(["--strict", "--noEmit", "--target", "es2022", "a.ts"]).finish().exits(0);
}

#[test]
fn a_rename_reaches_every_one_of_many_scripts_that_the_project_file_leaves_out() {
    let scene = Scene::repository(&[
        ("cart.ts", "export function total() {}\n"),
        ("tsconfig.json", r#"{"exclude": ["use*"]}"#),
    ]);
    let users: Vec<_> = (0..205).map(|number| format!("use{number}.ts")).collect();
    let text = |name: &str| format!("import {{ {name} }} from './cart';\n{name}();\n");
    for path in &users {
        scene.write(path, text("total"));
    }
    yuctl(&scene, "refactor rename total amount").exits(0);
    assert_eq!(users.iter().find(|path| scene.read(path) != text("amount")), None);
}
