//! The MCP client against the protocol's reference server, over both transports.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use serde_json::{Value, json};
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

const SERVER: &str = "mcp-server-everything";

/// The server over HTTP, until it is dropped.
struct Listening(Child);

impl Listening {
    fn on(scene: &Scene, port: u16) -> Self {
        let mut command = scene.command(SERVER);
        command
            .arg("streamableHttp")
            .env("PORT", port.to_string())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let mut server = Self(command.spawn().unwrap());
        let mut said = BufReader::new(server.0.stderr.as_mut().unwrap()).lines();
        assert!(said.any(|line| line.unwrap().contains("listening")));
        server
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn define(scene: &Scene, server: Value) {
    scene.write(scene.yu_home.join("mcp.config.json"), json!({"mcpServers": {"all": server}}).to_string());
}

/// Makes the calls in one run, and checks that each result holds its text.
#[track_caller]
fn check(scene: &Scene, calls: &[(&str, Value, &str)]) {
    let call = |(name, arguments, _): &(&str, Value, &str)| Turn::using(name, arguments.clone());
    let script = scene.script(calls.iter().map(call));
    scene.run(&script).env("MY_KEY", "key-of-the-test").finish().exits(0);
    let requests = script.requests();
    assert_eq!(requests.len(), calls.len() + 1);
    for (request, (name, _, expected)) in requests[1..].iter().zip(calls) {
        let heard = request.news()[0];
        assert!(heard.contains(expected) && !heard.contains("key-of-the-test"), "{name} gave: {heard}");
    }
}

fn check_tools_resources_and_prompts(scene: &Scene) {
    check(
        scene,
        &[
            ("mcp.all", json!({}), r#"mcp.all.get-sum {"type":"object""#),
            ("mcp.all.get-sum", json!({"a": 2, "b": 40}), "is 42"),
            ("mcp.all.get-sum", json!({"a": "two"}), "Error:"),
            ("mcp.all.get-tiny-image", json!({}), "The pictures are shown"),
            ("mcp.all.trigger-long-running-operation", json!({"duration": 0.1, "steps": 2}), "completed"),
            ("mcp.all.toggle-simulated-logging", json!({}), "needs approval"),
            ("mcp.all", json!({"search": "dynamic"}), "resource demo://resource/dynamic/text/{resourceId}"),
            ("mcp.all", json!({"resource": "demo://resource/dynamic/text/7"}), "Resource 7"),
            ("mcp.all", json!({"prompt": "args-prompt", "arguments": {"city": "Hangzhou"}}), "Hangzhou"),
        ],
    );
}

#[test]
fn the_reference_server_works_on_standard_streams() {
    let scene = Scene::folder(&[]);
    define(&scene, json!({"command": SERVER, "args": ["stdio"], "env": {"SERVICE": "${MY_KEY}"}}));
    check_tools_resources_and_prompts(&scene);
    check(&scene, &[("mcp.all.get-env", json!({}), r#""SERVICE": "[secret]""#)]);
}

#[test]
fn the_reference_server_works_over_http_also_after_it_was_restarted() {
    let scene = Scene::folder(&[]);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (url, headers) =
        (format!("http://127.0.0.1:{port}/mcp?k=${{MY_KEY}}"), json!({"Authorization": "Bearer ${MY_KEY}"}));
    define(&scene, json!({"type": "http", "url": url, "headers": headers}));
    let server = Listening::on(&scene, port);
    check_tools_resources_and_prompts(&scene);
    check(&scene, &[("mcp.all", json!({"prompt": "no-such-prompt"}), "refused the request")]);

    drop(server);
    let server = Listening::on(&scene, port);
    check(&scene, &[("mcp.all.echo", json!({"message": "again"}), "Echo: again")]);

    drop(server);
    check(&scene, &[("mcp.all.echo", json!({"message": "gone"}), "Connection refused")]);
    assert!(!scene.read(scene.paths().log()).contains("key-of-the-test"));
}
