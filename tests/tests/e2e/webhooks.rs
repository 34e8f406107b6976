//! What a webhook on the loopback is told.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::Value;
use yu_tests::fake::Turn;
use yu_tests::scene::{KEY, Launch, Scene};

use crate::{CHECKED, assert_holds, run_id};

const SECRET: &str = "a secret of enough length";

pub struct Receiver(TcpListener);

pub struct Message {
    head: String,
    body: String,
    connection: TcpStream,
}

impl Receiver {
    pub fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    pub fn settings(&self, more: &str) -> String {
        format!(
            "[webhooks.mine]\nurl = 'http://{}/t0ken'\nsecret = '{SECRET}'\n{more}",
            self.0.local_addr().unwrap()
        )
    }

    pub fn next(&self) -> Message {
        let connection = self.0.accept().unwrap().0;
        let mut reader = BufReader::new(connection.try_clone().unwrap());
        let head: Vec<_> =
            (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let mut message = Message { head: head.join("\n"), body: String::new(), connection };
        reader
            .take(message.header("content-length").parse().unwrap())
            .read_to_string(&mut message.body)
            .unwrap();
        message
    }
}

impl Message {
    fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap()
    }

    pub fn answer(&self, status: u16) -> Value {
        write!(&self.connection, "HTTP/1.1 {status} So\r\ncontent-length: 0\r\n\r\n").unwrap();
        serde_json::from_str(&self.body).unwrap()
    }
}

#[test]
fn a_message_is_signed_and_sent_again_after_a_refusal_and_a_restart() {
    let (scene, receiver) = (Scene::repository(CHECKED), Receiver::new());
    scene.configure(&receiver.settings("runs = true"));
    let run = run_id(scene.run(&scene.script([Turn::bash("echo two > a.txt")])).finish().exits(0));
    let refused = receiver.next().answer(503);
    let _unanswered = receiver.next();
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    scene.yuctl(&["daemon", "start"]).finish().exits(0);

    let message = receiver.next();
    let body = message.answer(204);
    assert_eq!(body, refused);
    assert_eq!(
        [&body["type"], &body["level"], &body["data"]["run"], &body["id"]],
        ["done", "info", &run, message.header("webhook-id")]
    );
    let signed = [message.header("webhook-id"), message.header("webhook-timestamp"), &message.body].join(".");
    let sign = "import base64, hmac, sys; key, text = map(str.encode, sys.argv[1:]); \
                print('v1,' + base64.b64encode(hmac.digest(key, text, 'sha256')).decode())";
    let expected = scene.command("python3").args(["-c", sign, SECRET, &signed]).finish();
    assert_eq!(message.header("webhook-signature"), expected.stdout.trim());
}

#[test]
fn a_webhook_gets_only_its_levels_and_no_secret() {
    let (scene, receiver) = (Scene::repository(CHECKED), Receiver::new());
    scene.configure(&receiver.settings("runs = true\nlevels = ['urgent', 'action']"));
    scene.run(&scene.script([])).finish().exits(0);
    let script =
        scene.script([Turn::bash(&format!("echo {KEY}")), Turn::error(400, &format!("{KEY} is odd"))]);
    scene.yuctl(&["run", "--detach", "--ask", script.task()]).finish().exits(0);

    let asked = receiver.next().answer(200);
    let question = asked["text"].as_str().unwrap().trim_end_matches('`').rsplit(' ').next().unwrap();
    scene.yuctl(&["approve", question]).finish().exits(0);
    let failed = receiver.next().answer(200);
    assert_eq!([&asked["type"], &failed["type"], &failed["level"]], ["approval_waits", "errored", "urgent"]);
    assert!(!format!("{asked}{failed}").contains(KEY));
}

#[test]
fn by_default_only_shipments_are_told_of_and_a_project_has_no_say() {
    let (scene, receiver) = (Scene::repository(CHECKED), Receiver::new());
    scene.configure(&receiver.settings(""));
    scene.write(".yu/config.toml", receiver.settings("runs = true"));
    assert_holds(
        &scene.run(&scene.script([])).finish().stdout,
        &["`webhooks` in .yu/config.toml is ignored"],
    );
    let script = scene.script([Turn::bash("echo two > a.txt")]);
    scene.yuctl(&["ship", script.task(), "--repo", ".", "--no-pr", "--branch", "fix"]).finish().exits(0);
    assert_eq!(receiver.next().answer(200)["data"]["shipment"]["branch"], "fix");

    let shown = scene.yuctl(&["config"]).finish().exits(0).stdout.clone();
    assert!(
        shown.contains("webhooks.mine.url") && !shown.contains("t0ken") && !shown.contains(SECRET),
        "{shown}"
    );
}
