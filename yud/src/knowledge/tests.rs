use std::fs;
use std::sync::Arc;

use super::*;
use crate::store::Store;
use crate::workspace::Trees;
use crate::workspace::fixture::Fixture;

struct Project {
    fixture: Fixture,
    tree: Arc<Tree>,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        Self::in_store(Store::with_runs(&["run"]), files)
    }

    fn in_store(store: Store, files: &[(&str, &str)]) -> Self {
        Self::of(store, Fixture::new(files))
    }

    fn of(store: Store, fixture: Fixture) -> Self {
        let tree = Trees::new(store, fixture.root.join("..")).get(fixture.files.workspace());
        Self { fixture, tree }
    }

    async fn hits(&self, query: &str) -> Vec<KnowledgeHit> {
        search(&self.tree, &Query::parse(query).unwrap(), 0).await.unwrap()
    }

    async fn places(&self, query: &str) -> Vec<String> {
        self.hits(query).await.iter().map(|hit| format!("{}:{}", hit.path, hit.line)).collect()
    }
}

const NONE: [&str; 0] = [];
const RANDOM: &str = "Zk3Qw9Lr7Tb2Xn8Vc4Hs6Jd1Mf5Pg0YaUe3R";

#[tokio::test(flavor = "multi_thread")]
async fn a_hit_has_its_headings_and_its_best_line_however_the_file_was_saved() {
    let text = "# Cache\n\n## Limits\n\nEach entry is small.\nEntries are evicted\nhourly.\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let project = Project::new(&[]);
    for saved in [text.as_bytes(), windows.as_bytes(), &utf16] {
        project.fixture.put("a.md", saved);
        let expected = KnowledgeHit {
            path: "a.md".into(),
            line: 6,
            heading: "Cache > Limits".into(),
            snippet: "Entries are evicted hourly.".into(),
            partial: false,
        };
        assert_eq!(project.hits("How is an entry evicting?").await, [expected]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_match_far_into_a_long_line_is_in_the_snippet() {
    let project = Project::new(&[("a.md", &format!("{0} needle {0}", "é".repeat(500)))]);
    let expected = format!("…{} needle {}…", "é".repeat(99), "é".repeat(133));
    assert_eq!(project.hits("needle").await[0].snippet, expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn chinese_words_are_found_inside_sentences_but_not_across_them() {
    let project =
        Project::new(&[("a.md", "# 概述\n我们的登录模块使用JWT令\n牌。\n"), ("b.md", "攀登。录音。")]);
    for query in ["登录", "登录模块", "令牌", "jwt 使用", "登录模块是什么", "们"] {
        assert_eq!(project.places(query).await, ["a.md:2"], "{query}");
    }
    let hit = project.hits("登录").await.remove(0);
    assert_eq!([hit.heading, hit.snippet], ["概述", "我们的登录模块使用JWT令 牌。"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_heading_outranks_a_mention_and_only_a_long_query_may_match_in_part() {
    let project =
        Project::new(&[("a.md", "# Other\nWe retry often.\n"), ("b.md", "# Retries\nThey back off.\n")]);
    assert_eq!(project.places("retry").await, ["b.md:1", "a.md:2"]);
    assert_eq!(project.places("retry policy").await, NONE);
    let partial: Vec<_> =
        project.hits("retry policy often").await.into_iter().map(|it| (it.path, it.partial)).collect();
    assert_eq!(partial, [("a.md".into(), true), ("b.md".into(), true)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_declaration_is_found_by_its_name_and_by_the_words_in_it() {
    let project = Project::new(&[("a.ts", "/** Never throws. */\nfunction parseHTTPHeader2Lines(text) {}")]);
    for query in ["parseHTTPHeader2Lines", "parsing http", "header2 line"] {
        assert_eq!(project.hits(query).await[0].heading, "function parseHTTPHeader2Lines", "{query}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_heading_is_found_among_more_mentions_than_are_ranked() {
    let mentions = "# Other\ncommon\n".repeat(MAX_RANKED as usize + 1);
    let project = Project::new(&[("a.md", &mentions), ("z.md", "# Common\ntext\n")]);
    let places = project.places("common").await;
    assert_eq!((places.len(), &places[..2]), (10, &["z.md:1".to_owned(), "a.md:2".into()][..]));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_index_that_was_built_in_many_parts_finds_each_and_follows_changes() {
    let project = Project::new(&[]);
    (0..450).for_each(|number| project.fixture.put(&format!("{number}.md"), format!("word{number}")));
    assert_eq!([project.places("word0").await, project.places("word449").await], [["0.md:1"], ["449.md:1"]]);
    project.fixture.put("0.md", "word449");
    assert_eq!([project.places("word0").await, project.places("word449").await].map(|it| it.len()), [0, 2]);
}

#[tokio::test(flavor = "multi_thread")]
async fn any_text_is_a_safe_query() {
    let project = Project::new(&[("a.md", "Use c++ near the text.\n")]);
    for query in ["what \"is\" c++ AND (", "text:near*", "NEAR(text", "^text -- ';", "text\0"] {
        assert_eq!(project.places(query).await, ["a.md:1"], "{query}");
    }
    let pieces: Vec<_> = "\"'*():^-+{},; \0\u{301}登²ⒶОR٣\u{200b}😀".chars().collect();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..200 {
        let query: String = (0..6).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert_eq!(project.places(&format!("({query}")).await, NONE, "{query}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_is_masked_and_the_rest_of_its_document_is_found() {
    let project = Project::new(&[("README.Md", &format!("# Setup\n\nLog in with ghp_{RANDOM} first.\n"))]);
    assert_eq!(project.hits("log in").await[0].snippet, "Log in with ghp_******** first.");
    assert_eq!(project.places(RANDOM).await, NONE);
}

#[tokio::test(flavor = "multi_thread")]
async fn ignored_files_links_and_secrets_never_enter() {
    let key = format!("needle\n-----BEGIN RSA {} KEY-----\n{RANDOM}{RANDOM}\n", "PRIVATE");
    let project = Project::new(&[
        (".gitignore", "/built\n"),
        (".ignore", "vendor/\n"),
        ("vendor/deep/a.md", "needle"),
        ("node_modules/a.md", "needle"),
        ("../outside.md", "needle"),
        (".env", "needle"),
        ("db-passwords.txt", "needle"),
        ("notes.md", &key),
        ("binary.txt", "needle\0"),
        ("large.md", &"needle\n".repeat(300_000)),
        ("secrets.md", "Keep the needle in the vault."),
    ]);
    project.fixture.link("link.md", "../outside.md");
    let write = || project.fixture.put("built/a.md", "needle");
    project.tree.write("run", &["built/a.md".into()], write).await.unwrap();

    assert_eq!(project.places("needle").await, ["secrets.md:1"]);
    let skipped = status(&project.tree).await.unwrap().first_skipped;
    assert_eq!(
        skipped.iter().map(|file| format!("{}: {}", file.path, file.reason)).collect::<Vec<_>>(),
        [
            "binary.txt: not text",
            "db-passwords.txt: seems to hold a secret",
            "large.md: larger than 2 MiB",
            "notes.md: seems to hold a secret"
        ]
    );
    project.fixture.put(".git/info/exclude", "secrets.md");
    assert_eq!(project.places("needle").await, NONE);
    project.fixture.put(".ignore", "");
    assert_eq!(project.places("needle").await, ["vendor/deep/a.md:1"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_watched_tree_is_followed_even_through_a_change_that_the_watcher_misses() {
    let project = Project::new(&[("docs/a.md", "first")]);
    let Fixture { root, .. } = &project.fixture;
    (0..1001).for_each(|number| project.fixture.put(&format!("data/{number}"), ""));
    fs::hard_link(root.join("docs/a.md"), root.join("../other-name")).unwrap();
    assert_eq!(project.places("first").await, ["docs/a.md:1"]);

    fs::rename(root.join("docs"), root.join("manual")).unwrap();
    assert_eq!(project.places("first").await, ["manual/a.md:1"]);
    project.fixture.put("../other-name", "second");
    assert_eq!([project.places("first").await, project.places("second").await].concat(), ["manual/a.md:1"]);
    fs::remove_dir_all(root.join("manual")).unwrap();
    assert_eq!(project.places("second").await, NONE);
}

#[tokio::test(flavor = "multi_thread")]
async fn each_workspace_has_its_own_index_which_goes_with_its_tree() {
    let store = Store::with_runs(&[]);
    let mut projects = ["a.md", "b.md"].map(|name| Project::in_store(store.clone(), &[(name, "needle")]));
    for _ in 0..2 {
        assert_eq!(
            [projects[0].places("needle").await, projects[1].places("needle").await],
            [["a.md:1"], ["b.md:1"]]
        );
        store.write(|tables| tables.prune_trees(i64::MAX)).unwrap();
        // The daemon prunes only while it has no tree in memory.
        projects = projects.map(|project| Project::of(store.clone(), project.fixture));
        assert!(!status(&projects[0].tree).await.unwrap().indexed);
    }
}
