//! Code structure and refactoring, with `scripted-language-server` as pyright.

use serde_json::{Value, json};
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Output, Scene};

use crate::{assert_holds, play, play_with, run_id};

const CART: &str = "# The total.\ndef total(items):\n    return sum(items)\n";
const MAIN: &str = "\u{feff}from cart import total\r\ndef main():\r\n    total([])\r\n";
const OTHER: &str = "class Bill:\n    def total(self): return self.total()  # unrelated\n";
const PROJECT: &[(&str, &str)] =
    &[("cart.py", CART), ("main.py", MAIN), ("other.py", OTHER), ("a.ts", "let p: { x: number };\n")];

fn scene_with(program: &str) -> Scene {
    let scene = Scene::repository(PROJECT);
    scene.configure(&format!("check = 'true'\nlanguage_servers.pyright.command = ['{program}']"));
    scene
}

fn scene() -> Scene {
    let scene = scene_with("./server");
    scene.write(".git/info/exclude", "server\n");
    std::fs::copy(env!("CARGO_BIN_EXE_scripted-language-server"), scene.work.join("server")).unwrap();
    scene
}

fn yuctl(scene: &Scene, words: &str) -> Output {
    scene.yuctl(&words.split(' ').collect::<Vec<_>>()).finish()
}

#[track_caller]
fn assert_untouched(scene: &Scene) {
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
}

#[test]
fn syntax_alone_answers_without_a_server_and_a_rename_says_which_to_install() {
    let scene = scene_with("no-such-server");
    let outline = yuctl(&scene, "code outline other.py");
    assert_eq!(outline.exits(0).stdout, "    1  class Bill\n    2    def total(self)\n");
    let definitions = yuctl(&scene, "code definition total").exits(0).stdout.clone();
    assert_eq!(definitions, "cart.py:2  total  def total(items)\nother.py:2  Bill.total  def total(self)\n");
    assert_eq!(yuctl(&scene, "code definition Bill::total --json").exits(0).lines().len(), 1);
    yuctl(&scene, "code definition missing").exits(1);

    let callers = yuctl(&scene, "code callers total cart.py --json");
    let callers = callers.exits(0).complains(&["by name alone"]).lines();
    let shown: Value = callers.iter().map(|it| json!([it["within"], it["resolved"]])).collect();
    assert_eq!(shown, json!([["main", false], ["Bill.total", false]]));
    yuctl(&scene, "refactor rename total amount cart.py").exits(2).complains(&["Install pyright"]);
}

#[test]
fn a_server_tells_a_symbols_uses_from_those_of_its_namesakes() {
    let scene = scene();
    let references = yuctl(&scene, "code references total cart.py");
    assert_eq!(references.exits(0).stdout, "main.py:1  from cart import total\nmain.py:3  main  total([])\n");
    assert_eq!(yuctl(&scene, "code callers total cart.py:2").exits(0).stdout, "main.py:3  main  total([])\n");
}

#[test]
fn a_rename_is_shown_made_and_undone() {
    let scene = scene();
    let shown = yuctl(&scene, "refactor rename total amount cart.py --dry-run");
    assert_holds(&shown.exits(0).stdout, &["+++ b/cart.py", "+def amount(items):", "+    amount([])"]);
    assert_untouched(&scene);

    let run = run_id(yuctl(&scene, "refactor rename total amount cart.py --json").exits(0));
    assert_eq!(
        ["cart.py", "main.py", "other.py"].map(|path| scene.read(path)),
        [&CART.replace("def total", "def amount"), &MAIN.replace("total", "amount"), OTHER]
    );
    assert_holds(&yuctl(&scene, &format!("diff {run}")).exits(0).stdout, &["+def amount(items):"]);
    yuctl(&scene, &format!("undo {run}")).exits(0);
    assert_untouched(&scene);
    yuctl(&scene, "run --continue Go").exits(2).complains(&["no session to continue"]);
}

#[test]
fn a_rename_names_every_place_that_keeps_the_name() {
    let scene = scene();
    scene.write("huge.py", "# Padding.\n".repeat(500_000) + "total([])\n");
    scene.write("study.ipynb", r#"{"cells": [{"source": ["total([])"]}]}"#);
    yuctl(&scene, "refactor rename total amount cart.py").exits(0).complains(&[
        "huge.py was left out: it is larger than 2 MiB.",
        "study.ipynb was left out: its code is not parsed.",
        "the same symbol: Bill.total (other.py:2), other.py:2.",
    ]);
}

#[test]
fn a_doubtful_refactoring_changes_nothing() {
    let scene = scene();
    for (words, complaint) in [
        ("rename total amount", "cart.py:2:5  def total(items):"),
        ("rename total amount cart.py other.py", "other.py:2:9"),
        ("rename missing amount", "there is no symbol `missing`"),
        ("rename total amount gone.py", "cannot read gone.py"),
        ("rename total amount ../x.py", "outside the workspace"),
        ("rename total class cart.py", "`class` is a keyword"),
        ("rename total sum cart.py", "`sum` already means something else at cart.py:3"),
        ("rename total refused cart.py", "not that name"),
        ("rename total misplaced cart.py", "do not fit cart.py"),
        ("extract Point cart.py", "not TypeScript"),
    ] {
        yuctl(&scene, &format!("refactor {words}")).exits(2).complains(&[complaint]);
    }
    assert_untouched(&scene);

    // The first file could be written, and the second may not be.
    scene.write("x/.yu/hook.py", "total()\n");
    yuctl(&scene, "refactor rename total amount cart.py").exits(1).complains(&["may not write"]);
    assert_eq!([scene.read("cart.py"), scene.read("main.py")], [CART, MAIN]);
}

#[test]
fn the_model_reads_structure_and_refactors_within_its_rights() {
    let scene = scene();
    let call = Turn::using;
    let rename = || {
        call(
            "refactor",
            json!({ "action": "rename", "symbol": "total", "new_name": "amount", "path": "cart.py" }),
        )
    };
    let extract = |dry_run| {
        call("refactor", json!({ "action": "extract", "name": "Point", "path": "a.ts", "dry_run": dry_run }))
    };

    let (_, requests) = play_with(&scene, &["--agent", "search"], [rename()]);
    assert_holds(requests[1].last(), &["may not use `refactor`"]);
    let (_, requests) = play_with(&scene, &["--sandbox", "read-only"], [rename(), extract(true)]);
    assert_holds(requests[1].last(), &["read-only"]);
    assert_holds(requests[2].last(), &["Would change 1 file", "+let p: Point;"]);
    assert_untouched(&scene);

    let outline = call("code", json!({ "action": "outline", "path": "other.py" }));
    let callers = call("code", json!({ "action": "callers", "symbol": "amount" }));
    let (output, requests) = play(&scene, [outline, rename(), callers, extract(false)]);
    assert_eq!(requests[1].last(), "1-2 class Bill\n 2-2 def total(self)");
    assert_holds(requests[2].last(), &["Changed 2 files:\ncart.py +1 -1\nmain.py +2 -2\n", "Bill.total"]);
    assert_eq!(requests[3].last(), "main.py:3 in main: amount([])");
    assert_eq!(output.exits(0).last()["files"], json!(["a.ts", "cart.py", "main.py"]));
    assert_eq!(scene.read("a.ts"), "interface Point { x: number }\n\nlet p: Point;\n");
    yuctl(&scene, &format!("undo {}", run_id(&output))).exits(0);
    assert_untouched(&scene);
}
