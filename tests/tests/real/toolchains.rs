//! Real projects install a dependency, build and are verified under the default sandbox.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde_json::json;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

/// Parts of the names of variables that say where toolchains and registries are, and whom to trust.
const INHERITED: &[&str] = &["CA_BUNDLE", "CAINFO", "CERT", "INDEX", "NPM_CONFIG_", "_PROXY", "RUSTUP_"];

#[derive(Default)]
struct Project<'a> {
    files: &'a [(&'a str, &'a str)],
    variables: Vec<(&'a str, String)>,
    /// Run by the user in a folder beside the project, to fill their caches.
    warm_up: &'a str,
    /// Needs the network.
    install: &'a str,
    /// A test that needs the dependency.
    test: (&'a str, &'a str),
}

#[track_caller]
fn check(project: Project<'_>) {
    let scene = Scene::repository(project.files);
    let user = scene.root.join("user");
    let as_user = |command: &mut Command| {
        let is_inherited = |name: &str| INHERITED.iter().any(|part| name.to_uppercase().contains(part));
        command.envs(env::vars().filter(|(name, _)| is_inherited(name))).envs(project.variables.clone());
        // The home holds no toolchain, and one cache lies outside it.
        command.env("HOME", user.join("home")).env("CARGO_HOME", user.join("cargo"));
        command.envs([
            ("CARGO_NET_RETRY", "0"),
            ("npm_config_fetch_retries", "0"),
            ("PIP_RETRIES", "1"),
            ("UV_HTTP_RETRIES", "0"),
        ]);
        command.finish()
    };
    let on_host = |script: &str| {
        as_user(scene.command("bash").current_dir(&scene.root).args(["-ec", script])).exits(0).stdout.clone()
    };
    on_host(&format!("mkdir -p user/home other; cd other; {}", project.warm_up));
    let list_caches = "find user | sort; find user -type f -print0 | sort -z | xargs -0 cksum";
    let caches = on_host(list_caches);

    let script = scene.script([
        Turn::bash(project.install),
        Turn::call("bash", json!({ "command": project.install, "network": true })),
        Turn::write(project.test.0, project.test.1),
    ]);
    let output = as_user(scene.run(&script).arg("--yes"));
    assert_eq!(output.exits(0).last()["outcome"], "verified", "{output}");
    assert_eq!(output.fields("tool_result", "ok"), [false, true, true], "{output}");
    let refusal = script.requests().remove(1);
    assert!(refusal.last().ends_with("`network: true`.]"), "{}", refusal.last());
    assert!(on_host(list_caches) == caches, "the user's caches changed");
}

#[test]
fn a_cargo_project_is_verified() {
    check(Project {
        files: &[
            (".gitignore", "/target\n"),
            ("Cargo.toml", "[package]\nname = \"app\"\nedition = \"2021\"\n"),
            ("src/lib.rs", ""),
        ],
        warm_up: "cargo init --vcs none; cargo add cfg-if@1; cargo fetch",
        install: "cargo add itoa@1 cfg-if@1 && cargo fetch",
        test: ("tests/a.rs", "#[test]\nfn formats() { assert_eq!(itoa::Buffer::new().format(7), \"7\"); }\n"),
        ..Project::default()
    });
}

#[test]
fn an_npm_project_is_verified() {
    check(Project {
        files: &[
            (".gitignore", "node_modules/\n"),
            ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ],
        warm_up: "npm init --yes; npm install --no-audit is-number@7",
        install: "npm install --no-audit is-odd@3",
        test: (
            "a.test.js",
            "require('node:test')('odd', () => require('node:assert')(require('is-odd')(3)));\n",
        ),
        ..Project::default()
    });
}

const PYTHON_TEST: (&str, &str) = ("test_a.py", "import six\n\ndef test_version():\n    assert six.PY3\n");

#[test]
fn a_python_project_with_a_venv_is_verified() {
    check(Project {
        files: &[(".gitignore", ".venv/\n"), ("pytest.ini", "[pytest]\n")],
        warm_up: "python3 -m venv ../project/.venv; ../project/.venv/bin/pip download iniconfig",
        install: ".venv/bin/pip install pytest six",
        test: PYTHON_TEST,
        ..Project::default()
    });
}

#[test]
fn a_uv_project_is_verified() {
    check(Project {
        files: &[
            (".gitignore", ".venv/\n"),
            ("pyproject.toml", "[project]\nname = \"app\"\nversion = \"1\"\nrequires-python = \">=3.10\"\n"),
            ("pytest.ini", "[pytest]\n"),
        ],
        warm_up: "uv pip install --target . iniconfig; uv lock --directory ../project",
        install: "uv add pytest six",
        test: PYTHON_TEST,
        ..Project::default()
    });
}

#[test]
fn a_go_project_is_verified() {
    let modules = tempfile::tempdir().unwrap();
    let publish = r#"for name in old word; do
        module=example.com/$name; mkdir -p $module@v1.0.0 $module/@v
        echo "module $module" | tee $module@v1.0.0/go.mod > $module/@v/v1.0.0.mod
        echo "package $name; const Text = \"$name\"" > $module@v1.0.0/a.go
        echo '{"Version": "v1.0.0"}' > $module/@v/v1.0.0.info
        python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as zip: [zip.write(name) for name in sys.argv[2:]]' $module/@v/v1.0.0.zip $module@v1.0.0/*
    done"#;
    Command::new("bash").args(["-ec", publish]).current_dir(&modules).finish().exits(0);
    let test = r#"package app
import ("testing"; "example.com/word")
func TestWord(t *testing.T) { if word.Text != "word" { t.Fail() } }
"#;
    check(Project {
        files: &[("go.mod", "module app\n\ngo 1.21\n")],
        variables: vec![("GOPROXY", serve(modules.path().into())), ("GOSUMDB", "off".into())],
        warm_up: "go telemetry off; go mod init other; go get -modcacherw example.com/old@v1.0.0",
        install: "go get example.com/word@v1.0.0",
        test: ("a_test.go", test),
    });
}

/// Serves a folder on the host's loopback, and gives its address.
fn serve(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = request.first().and_then(|line| line.split(' ').nth(1)?.strip_prefix('/'));
            let file = path.and_then(|path| fs::read(folder.join(path)).ok());
            let status = if file.is_some() { "200 OK" } else { "404 Not Found" };
            let head = format!("HTTP/1.0 {status}\r\n\r\n").into_bytes();
            let _ = client.write_all(&[head, file.unwrap_or_default()].concat());
        }
    });
    address
}
