use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use secrecy::ExposeSecret;
use tempfile::TempDir;
use yu_tests::github::{Fault, GitHub, TOKEN};

use super::*;

const SETTINGS: &str = r#"
"https://code.test/git" = { kind = "gitea", ssh_host = "ssh.code.test" }
"http://plain.test:3000" = { kind = "gitea", token_variable = "PLAIN" }
"https://one.test" = { kind = "github" }
"https://two.test" = { kind = "github" }
"#;

fn site(remote: &str) -> Result<Site> {
    Site::read(remote, &toml::from_str(SETTINGS).unwrap()).map(|(site, _)| site)
}

#[test]
fn a_remote_leads_to_its_repository_in_the_api() {
    for (remote, api) in [
        ("https://github.com/a/b.c.git", "https://api.github.com/repos/a/b.c"),
        ("git@github.com:a/b.git", "https://api.github.com/repos/a/b"),
        ("ssh://git@ssh.github.com:443/a/b", "https://api.github.com/repos/a/b"),
        ("https://me:pass@corp.ghe.com/a/b/", "https://api.corp.ghe.com/repos/a/b"),
        ("git@one.test:a/b", "https://one.test/api/v3/repos/a/b"),
        ("https://code.test/git/a/b", "https://code.test/git/api/v1/repos/a/b"),
        ("ssh://git@ssh.code.test:2222/a/b.git", "https://code.test/git/api/v1/repos/a/b"),
        ("http://plain.test:3000/a/b", "http://plain.test:3000/api/v1/repos/a/b"),
    ] {
        assert_eq!(site(remote).unwrap().api().as_str(), api);
    }
    for remote in ["/srv/a/b.git", "./a:b/c", "file:///srv/a/b", "https://github.com/a"] {
        assert_eq!(site(remote), Err(ForgeError::NoForge(remote.into())));
    }
    assert_eq!(
        site("http://other.test/a/b").unwrap_err().to_string(),
        "a token for http://other.test/ would travel unencrypted"
    );
}

#[test]
fn a_variable_is_read_only_for_the_host_that_it_is_meant_for() {
    let check = |remote: &str, given: &[(&str, &str)], expected: Option<&str>| {
        let (forges, environment) = (toml::from_str(SETTINGS).unwrap(), given.iter().copied().collect());
        assert_eq!(
            token::variables(&site(remote).unwrap(), &forges, &environment).first().copied(),
            expected,
            "{remote}"
        );
    };
    check("https://github.com/a/b", &[], Some("GH_TOKEN"));
    check("https://github.com/a/b", &[("GITHUB_SERVER_URL", "https://one.test")], None);
    check("https://one.test/a/b", &[("GITHUB_SERVER_URL", "https://one.test")], Some("GH_TOKEN"));
    check("https://github.com.other.test/a/b", &[], None);
    check("https://one.test/a/b", &[], None);
    check("https://one.test/a/b", &[("GH_HOST", "one.test")], Some("GH_ENTERPRISE_TOKEN"));
    check("https://two.test/a/b", &[("GH_HOST", "one.test")], None);
    check("https://code.test/git/a/b", &[], Some("GITEA_TOKEN"));
    check("https://code.test/git/a/b", &[("GITEA_URL", "https://other.test")], None);
    check("http://plain.test:3000/a/b", &[], Some("PLAIN"));
}

struct World {
    github: GitHub,
    home: TempDir,
}

impl World {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let script = "git init -q -b trunk . && mkdir bin && echo one | tee a old bin/run && chmod +x bin/run && git add . \
                      && git -c user.name=A -c user.email=a@a.test commit -qm Start";
        let mut shell = Command::new("bash");
        shell.args(["-c", script]).current_dir(&home).env("GIT_CONFIG_GLOBAL", "/dev/null");
        assert!(shell.output().unwrap().status.success());
        Self { github: GitHub::start(home.path()), home }
    }

    async fn connect(&self, variables: &[(&str, &str)]) -> Result<Forge> {
        let environment = variables.iter().copied().collect();
        Forge::connect(&self.github.remote(), &Forges::new(), &Paths::under(self.home.path()), &environment)
            .await
    }

    async fn forge(&self) -> Forge {
        self.connect(&self.github.variables()).await.unwrap()
    }
}

const EDIT: &[File] = &[File { path: "a", content: Some(b"two\n") }];

async fn commit(forge: &Forge, branch: &str, files: &[File<'_>]) -> Result<String> {
    forge
        .commit(NewCommit { base: "trunk", branch, message: "Change", files })
        .await
        .map(Option::unwrap_or_default)
}

async fn propose(forge: &Forge) -> Result<Pull> {
    let (branch, commit) = ("yu/#1", &commit(forge, "yu/#1", EDIT).await?);
    forge.open_pull(Proposal { branch, commit, base: "trunk", title: "Change", body: "" }).await
}

#[tokio::test]
async fn the_token_comes_from_the_environment_the_login_or_gh_in_that_order() {
    let world = World::new();
    let token = async |variables: &[(&str, &str)]| {
        world.connect(variables).await.map(|forge| forge.token().expose_secret().to_owned())
    };
    let host = world.github.url().trim_start_matches("http://");
    assert!(matches!(token(&[("GITHUB_TOKEN", "elsewhere")]).await, Err(ForgeError::NoToken { .. })));

    // Written by a process of its own, since a file that any thread's fork holds open cannot be run.
    let install = r#"printf '#!/bin/sh\necho "$4$GH_TOKEN"' > gh"#;
    assert!(Command::new("bash").args(["-c", install]).current_dir(&world.home).status().unwrap().success());
    fs::set_permissions(world.home.path().join("gh"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = ("PATH", world.home.path().to_str().unwrap());
    assert_eq!(token(&[path, ("GH_TOKEN", "elsewhere")]).await.unwrap(), host);
    fs::write(Paths::under(world.home.path()).saved_token(host), "saved\r\n").unwrap();
    assert_eq!(token(&[path]).await.unwrap(), "saved");
    assert_eq!(token(&[path, ("GH_ENTERPRISE_TOKEN", "given")]).await.unwrap(), "given");
}

#[tokio::test]
async fn files_become_one_commit_however_often_it_is_asked_for() {
    let world = World::new();
    let forge = world.forge().await;
    let files =
        [("bin/run", Some(&b"two\n"[..])), ("new/图.png", Some(b"\xff\0")), ("old", None), ("absent", None)];
    let files = files.map(|(path, content)| File { path, content });
    assert_eq!(forge.default_branch().await.unwrap(), "trunk");
    let made = commit(&forge, "x", &files).await.unwrap();
    assert_eq!(commit(&forge, "x", &files).await.unwrap(), made);
    assert_eq!(world.github.git(&["rev-list", "trunk..x"]), made);
    let listing = world.github.git(&[
        "-c",
        "core.quotePath=off",
        "ls-tree",
        "-r",
        "--format=%(objectmode) %(objectsize) %(path)",
        "x",
    ]);
    assert_eq!(listing, "100644 4 a\n100755 4 bin/run\n100644 2 new/图.png");
}

#[tokio::test]
async fn a_commit_that_would_destroy_something_or_do_nothing_is_refused() {
    let world = World::new();
    let forge = world.forge().await;
    commit(&forge, "taken", EDIT).await.unwrap();
    for (branch, path, cause) in [
        ("trunk", "b", r#""trunk" cannot be the new branch"#),
        ("taken", "b", "the branch taken already exists"),
        ("x", "../b", r#""../b" cannot be a file of the commit"#),
        ("x", "bin", "bin is not the kind of thing that the commit needs there"),
        ("x", "a/b", "a/b is not the kind of thing that the commit needs there"),
    ] {
        let refused = commit(&forge, branch, &[File { path, content: Some(b"one\n") }]).await.unwrap_err();
        assert_eq!(refused.to_string(), cause);
    }
    assert_eq!(world.github.git(&["branch", "--format=%(refname:short)"]), "taken\ntrunk");
}

#[tokio::test]
async fn a_pull_request_is_opened_once_even_if_the_answer_is_lost_or_it_is_closed() {
    let world = World::new();
    let forge = world.forge().await;
    world.github.fail("POST /pulls", Fault::LoseAnswer);
    let pull = propose(&forge).await.unwrap();
    assert_eq!(propose(&forge).await.unwrap(), pull);
    world.github.state().thread(1).closed = true;
    assert_eq!(propose(&forge).await.unwrap(), Pull { state: PullState::Closed, ..pull });
    assert_eq!(world.github.state().count("POST /pulls"), 1);
}

#[tokio::test]
async fn an_issue_comes_with_every_page_of_its_discussion() {
    let world = World::new();
    let number = world.github.issue("Crash", "");
    ["1", "2", "3", "4", "5"].iter().for_each(|body| world.github.comment(number, "bob", body));
    let issue = world.forge().await.issue(number).await.unwrap();
    let bodies: String = issue.comments.iter().map(|comment| comment.body.as_str()).collect();
    assert_eq!((issue.title.as_str(), bodies.as_str()), ("Crash", "12345"));
}

#[tokio::test]
async fn a_poll_tells_what_happened_and_costs_nothing_when_nothing_did() {
    let world = World::new();
    let (forge, github) = (world.forge().await, &world.github);
    let pull = propose(&forge).await.unwrap();
    github.review(1, "bob", "CHANGES_REQUESTED", "No.", &[("a", 7, "Here.")]);
    github.status(&pull.head, "lint", "success", "");
    github.job(&pull.head, "test", "failure", &format!("{}the end", "noise\n".repeat(200_000)));
    github.job(&pull.head, "deploy", "cancelled", "");

    let snapshot = forge.poll(1).await.unwrap();
    let comment = Comment { id: 2, author: "bob".into(), body: "Here.".into(), place: Some("a:7".into()) };
    let (author, body, commit) = ("bob".into(), "No.".into(), pull.head);
    assert_eq!(
        snapshot.reviews,
        [Review { id: 1, author, verdict: Verdict::ChangesRequested, body, commit, comments: vec![comment] }]
    );
    let states: Vec<_> = snapshot.checks.iter().map(|check| check.state).collect();
    assert_eq!(
        (snapshot.mergeable, states),
        (Mergeable::Yes, vec![CheckState::Passed, CheckState::Failed, CheckState::Pending])
    );
    let log = forge.log(&snapshot.checks[1]).await.unwrap().unwrap();
    assert_eq!((log.len(), log.ends_with("the end")), (256 << 10, true));

    github.state().requests.clear();
    assert_eq!(forge.poll(1).await.unwrap(), snapshot);
    assert!(github.state().requests.iter().all(|request| request.ends_with(" 304")));
}

#[tokio::test]
async fn only_the_given_head_is_merged() {
    let world = World::new();
    let forge = world.forge().await;
    let pull = propose(&forge).await.unwrap();
    let stale = forge.merge(1, &"1".repeat(40), MergeMethod::Squash).await;
    assert!(matches!(stale, Err(ForgeError::Refused { status: 409, .. })));
    forge.merge(1, &pull.head, MergeMethod::Squash).await.unwrap();
    assert_eq!(
        (forge.poll(1).await.unwrap().pull.state, world.github.git(&["show", "trunk:a"])),
        (PullState::Merged, "two".into())
    );
}

#[tokio::test]
async fn write_access_is_the_forges_word() {
    let world = World::new();
    world.github.state().writers.push("bob".into());
    let forge = world.forge().await;
    for (login, writes) in [("ada", true), ("bob", true), ("eve", false), ("", false), ("../..", false)] {
        assert_eq!(forge.can_write(login).await, Ok(writes), "{login}");
    }
}

#[tokio::test]
async fn short_troubles_are_waited_out_and_a_long_rate_limit_stops_all_requests() {
    let world = World::new();
    let (forge, github) = (world.forge().await, &world.github);
    let refuse = |status, name, value: &str| {
        github.fail("GET ", Fault::Refuse { status, headers: vec![(name, value.into())] })
    };
    refuse(503, "server", "busy");
    refuse(403, "retry-after", "0");
    refuse(301, "location", "/api/v3/repos/ada/app?renamed");
    assert_eq!(forge.default_branch().await.unwrap(), "trunk");

    github.state().requests.clear();
    refuse(429, "retry-after", "3600");
    for _ in 0..2 {
        assert!(matches!(forge.default_branch().await, Err(ForgeError::RateLimited { .. })));
    }
    assert_eq!(github.state().requests, ["GET  429"]);
}

#[tokio::test]
async fn a_refusal_gives_the_forges_reason() {
    let world = World::new();
    let host = world.github.url().trim_start_matches("http://");
    let proposal = Proposal { branch: "none", commit: "", base: "trunk", title: "T", body: "" };
    let refused = world.forge().await.open_pull(proposal).await.unwrap_err();
    assert_eq!(refused.to_string(), format!("{host} refused (HTTP 422): Validation Failed: head is invalid"));
    let stranger = world.connect(&[("GH_ENTERPRISE_TOKEN", &TOKEN[1..])]).await.unwrap();
    assert!(stranger.default_branch().await.unwrap_err().hint().contains("yuctl login --forge"));
}
