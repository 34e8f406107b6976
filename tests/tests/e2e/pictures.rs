//! `--image`, and `read` of a picture.

use yu_tests::fake::{Request, Turn};
use yu_tests::scene::{Launch, Scene};

use crate::{PLAIN, assert_ends, assert_holds, play, play_with};

pub const GIF: &[u8] = b"GIF89a\x01\0\x01\0\0\0\0;";
const GIF_URL: &str = "data:image/gif;base64,R0lGODlhAQABAAAAADs=";
const REFUSAL: &str = "You have uploaded an unsupported image.";

fn scene() -> Scene {
    let scene = Scene::repository(PLAIN);
    scene.write("shot.png", GIF);
    scene
}

fn gif_of(bytes: usize) -> Vec<u8> {
    [GIF, &vec![0; bytes - GIF.len()]].concat()
}

pub fn pictures(request: &Request) -> Vec<&str> {
    let parts = request.messages().iter().filter_map(|message| message["content"].as_array()).flatten();
    parts.filter_map(|part| part["image_url"]["url"].as_str()).collect()
}

#[test]
fn an_image_goes_with_its_task_and_stays_in_the_session() {
    let scene = scene();
    let (output, first) = play_with(&scene, &["--image", "shot.png"], []);
    assert_ends(&output, 0, "answered", "finished");
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    let (_, second) = play_with(&scene, &["--continue"], []);

    assert_eq!([pictures(&first[0]), pictures(&second[0])], [[GIF_URL]; 2]);
    assert!(second[0].prompt.starts_with(&first[0].prompt));
    let export = scene.yuctl(&["session", "export", output.last()["session"].as_str().unwrap()]).finish();
    assert_holds(&export.stdout, &["[picture]", "Fix bug number 1."]);
}

#[test]
fn an_image_survives_a_compaction() {
    let scene = scene();
    let turns = [Turn::read("a.txt"), Turn::error(413, "too large"), Turn::say("Summary.")];
    let (_, requests) = play_with(&scene, &["--image", "shot.png"], turns);
    assert_holds(&requests[3].prompt, &["Summary."]);
    assert_eq!(pictures(&requests[3]), [GIF_URL]);
}

#[test]
fn a_picture_that_is_read_follows_the_results_and_does_not_count_as_long_text() {
    let scene = scene();
    scene.write("large.gif", gif_of(2 << 20));
    let step = Turn::read("shot.png").and(Turn::read("large.gif")).and(Turn::read("a.txt"));
    let (output, requests) = play_with(&scene, &["--budget", "0.05"], [step]);
    assert_ends(&output, 0, "answered", "finished");
    assert_eq!((requests.len(), pictures(&requests[1]).len(), pictures(&requests[1])[0]), (2, 2, GIF_URL));
}

#[test]
fn a_model_that_takes_no_images_is_named_and_is_not_chosen_by_the_rules() {
    let scene = scene();
    let pro = ["--model", "deepseek-v4-pro"];
    let refused = scene.yuctl(&["run", "Fix this layout.", "--image", "shot.png"]).args(pro).finish();
    refused.exits(2).complains(&["deepseek-v4-pro does not take images", "--model"]);

    let (_, requests) = play_with(&scene, &pro, [Turn::read("shot.png")]);
    assert_holds(requests[1].last(), &["Error:", "does not take images"]);

    let mut script = scene.fake.script("Fix the password form.");
    script.end_with([]);
    let output = scene.run(&script).args(["--image", "shot.png"]).finish();
    assert_eq!(output.exits(0).fields("routed", "model"), ["deepseek-flash"]);
}

#[test]
fn what_is_no_picture_or_too_large_is_refused() {
    let scene = scene();
    scene.write("huge.gif", gif_of((8 << 20) + 1));
    for (file, cause) in [("a.txt", "is not a PNG"), ("gone.png", "cannot read"), ("huge.gif", "8 MiB")] {
        scene
            .yuctl(&["run", "Fix this layout.", "--image", file])
            .finish()
            .exits(2)
            .complains(&[file, cause]);
    }
    assert_holds(play(&scene, [Turn::read("huge.gif")]).1[1].last(), &["Error:", "8 MiB"]);
}

#[test]
fn a_picture_that_the_api_refuses_does_not_spoil_the_session() {
    let scene = scene();
    let (output, _) = play_with(&scene, &["--image", "shot.png"], [Turn::error(400, REFUSAL)]);
    assert_ends(&output, 3, "failed", "api");

    let (output, requests) =
        play_with(&scene, &["--continue"], [Turn::read("shot.png"), Turn::error(400, REFUSAL)]);
    assert_ends(&output, 0, "answered", "finished");
    assert_eq!(requests.iter().map(|request| pictures(request).len()).collect::<Vec<_>>(), [0, 1, 0]);
    assert_holds(requests[2].last(), &[REFUSAL]);
}
