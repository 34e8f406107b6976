//! The page of `yuctl trace --html`, as Chromium parses it.

use std::collections::BTreeSet;

use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

const MARKUP: &str = "</title></pre></svg><script>document.body.remove()</script><img src=x>\"&amp;";
const FILE: &str = "<img src=x onerror=document.body.remove()>";

/// The document, once its scripts have run.
fn load(scene: &Scene, file: &str) -> String {
    let mut chromium = scene.command("chromium");
    chromium
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update", "--dump-dom"])
        .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", scene.root.join("browser").display()))
        .arg(format!("file://{}", scene.work.join(file).display()));
    chromium.finish().exits(0).stdout.clone()
}

#[test]
fn markup_makes_no_element_and_a_script_would_not_run() {
    let scene = Scene::folder(&[]);
    let command = format!("echo '{MARKUP}' | tee '{FILE}'; false");
    scene.fake.script(MARKUP).end_with([Turn::bash(&command).thinking(MARKUP), Turn::say(MARKUP)]);
    let result = scene.yuctl(&["run", "--json", MARKUP]).finish().last();
    let run = result["run"].as_str().unwrap();
    scene.yuctl(&["trace", run, "--trace-reasoning", "--html", "page.html"]).finish().exits(0);

    let document = load(&scene, "page.html");
    let names = document.split('<').filter_map(|tag| tag.split([' ', '>']).next());
    let elements: BTreeSet<_> = names.filter(|name| name.starts_with(char::is_alphabetic)).collect();
    assert_eq!(
        Vec::from_iter(elements).join(" "),
        "a body details div h1 h2 head html li line meta ol p pre rect span style summary svg text time title"
    );
    assert!(document.contains(&MARKUP.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")));

    let tampered = scene.read("page.html").replace("<h1>", "<script>document.body.remove()</script><h1>");
    scene.write("tampered.html", tampered);
    assert!(load(&scene, "tampered.html").contains("<h1>"));
}
