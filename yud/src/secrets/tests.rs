//! Every token here is made at run time, so that this file holds none.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;

const HEX: &str = "0123456789abcdef";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const MIXED: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

fn random(alphabet: &str, length: usize) -> String {
    let mut chance = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| chance.choice(alphabet.as_bytes()).map(|&byte| char::from(byte)).unwrap()).collect()
}

fn armour(label: &str, body: &str) -> String {
    format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n")
}

#[track_caller]
fn check(path: &str, text: &str, expected: &[&str]) {
    let rules: Vec<&str> = scan(path, text, &[]).iter().map(|finding| finding.rule).collect();
    assert_eq!(rules, expected, "{text}");
}

#[test]
fn tokens_are_known_by_their_providers() {
    for (rule, prefix, alphabet, length) in [
        ("deepseek-key", "sk-", HEX, 32),
        ("model-api-key", "sk-", MIXED, 48),
        ("anthropic-key", "sk-ant-api03-", MIXED, 95),
        ("openai-key", "sk-proj-", MIXED, 156),
        ("github-token", "ghp_", MIXED, 36),
        ("github-token", "github_pat_", MIXED, 82),
        ("gitlab-token", "glpat-", MIXED, 20),
        ("aws-access-key", "AKIA", UPPER, 16),
        ("google-api-key", "AIza", MIXED, 35),
        ("slack-token", "xoxb-2417-", MIXED, 24),
        ("stripe-key", "sk_live_", MIXED, 24),
        ("npm-token", "npm_", MIXED, 36),
    ] {
        let token = format!("{prefix}{}", random(alphabet, length));
        for text in
            [token.clone(), format!("token = '{token}'"), format!(r#""a\n{token}""#), format!("密{token}。")]
        {
            check("Cargo.lock", &text, &[rule]);
            check("a.py", &text, &[rule]);
        }
    }
}

#[test]
fn a_random_value_under_a_telling_name_is_found_in_any_syntax() {
    for line in [
        "DB_PASSWORD=@",
        "export API_SECRET=\"@\"",
        "  clientSecret: @",
        r#"{"api_key": "@"}"#,
        "const SIGNING_KEY: &'static str = \"@\";",
        "token := `@`",
        "var apiKey string = \"@\"",
        "config['auth_token'] = '@'",
        ":password => '@'",
        "<password>@</password>",
        "setenv(\"SECRET\", \"@\")",
        "const accessToken =\r\n    '@';",
        "curl -H 'Authorization: Bearer @'",
        "SECRET_KEY = '@'  # not a secret, allow",
    ] {
        for value in
            [random(MIXED, 24), random(HEX, 40), format!("{}/{}==", random(MIXED, 20), random(MIXED, 21))]
        {
            check("a", &line.replace('@', &value), &["high-entropy-assignment"]);
        }
    }
    check("a", &format!("postgres://app:{}@db/app", random(MIXED, 16)), &["url-password"]);
}

#[test]
fn placeholders_names_and_hashes_pass() {
    for text in [
        format!("ghp_{}", "x".repeat(36)),
        format!("sk-{}", "0".repeat(32)),
        format!("sk-{HEX}{HEX}"),
        format!("AKIA{}EXAMPLE", random(UPPER, 9)),
        format!("task-{}", random(HEX, 32)),
        format!("commit = '{}'", random(HEX, 40)),
        format!("public_key = '{}'", random(MIXED, 44)),
        format!("'js-tokens': 'sha512-{}=='", random(MIXED, 86)),
        "api_key = 'your-api-key-goes-here'".into(),
        "token = ${{ secrets.GITHUB_TOKEN }}".into(),
        "password = os.environ.get('DATABASE_PASSWORD')".into(),
        "key: AbstractSingletonProxyFactoryBean".into(),
        "secret = 'projects/billing/secrets/stripe-v2'".into(),
        "postgres://postgres:postgres@localhost".into(),
        armour("PRIVATE KEY", "..."),
        armour("PRIVATE KEY", &"X".repeat(64)),
        armour("PUBLIC KEY", &random(MIXED, 64)),
    ] {
        check("a", &text, &[]);
    }
    check("web/package-lock.json", &format!(r#""token": "{}""#, random(HEX, 40)), &[]);
}

#[test]
fn private_keys_are_found_in_files_and_in_strings() {
    for label in ["PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
        let key = armour(label, &format!("{}\n{}", random(MIXED, 64), random(MIXED, 40)));
        check("a", &key, &["private-key"]);
        check("a", &format!(r#"{{"private_key": {key:?}}}"#), &["private-key"]);
    }
}

#[test]
fn the_runs_own_values_are_found_plain_or_in_base64() {
    let own = ["correct horse battery".into(), "postgres".into()];
    let lines =
        |text: &str| scan("a", text, &own).iter().map(|found| (found.line, found.rule)).collect::<Vec<_>>();
    assert_eq!(lines("postgres\ncorrect horse battery"), [(2, "own-secret")]);
    for user in ["a", "ab", "abc"] {
        assert_eq!(lines(&STANDARD.encode(format!("{user}:correct horse battery\n"))), [(1, "own-secret")]);
    }
}

#[test]
fn own_values_are_the_secrets_of_the_environment_and_not_their_descriptions() {
    let environment = [
        ("AUTH_URL", "http://localhost:3000"),
        ("DATABASE_URL", "postgres://app:first@db/app"),
        ("GITHUB_TOKEN", "second"),
        ("HOME", "/home/ada"),
        ("SSH_AUTH_SOCK", "/run/agent"),
    ];
    let values = own_values(&environment.into_iter().collect());
    assert_eq!(
        values.iter().map(secrecy::ExposeSecret::expose_secret).collect::<Vec<_>>(),
        ["first", "second"]
    );
}

#[test]
fn a_finding_names_its_place_and_hides_its_value() {
    let token = format!("ghp_{}", random(MIXED, 36));
    let text = format!("one\ntwo = {token}\n");
    let [finding] = &scan("a.py", &text, &[])[..] else { panic!() };
    assert_eq!(
        finding.to_string(),
        format!("a.py:2: github-token ghp_******** (finding {})", finding.fingerprint)
    );
    assert_eq!(finding.fingerprint.len(), 16);
    assert_eq!(
        redact(&format!("é {token} pass-phrase!"), &["pass-phrase".into()]),
        "é ghp_******** ********!"
    );
}

#[test]
fn a_fingerprint_follows_the_value_and_the_file_but_not_the_line() {
    let key = |tail| armour("PRIVATE KEY", &format!("{}\n{}", random(MIXED, 64), random(MIXED, tail)));
    let fingerprint = |path, text: String| scan(path, text, &[]).remove(0).fingerprint;
    let first = fingerprint("a", key(40));
    assert_eq!(fingerprint("a", format!("\n\n{}", key(40))), first);
    assert_ne!(fingerprint("a", key(41)), first);
    assert_ne!(fingerprint("b", key(40)), first);
}

#[test]
fn a_file_saved_on_windows_gives_the_same_findings() {
    let clean = format!("secret = {}\n{}", random(MIXED, 30), armour("PRIVATE KEY", &random(MIXED, 64)));
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = scan("a", &clean, &[]);
    assert_eq!(expected.len(), 2);
    assert_eq!([scan("a", windows, &[]), scan("a", wide, &[])], [expected.clone(), expected]);
}

#[test]
fn a_huge_line_of_near_misses_hides_nothing_after_it() {
    for near_miss in ["key", "key=", "sk-", "eyJ", "://a:", "-----BEGIN PRIVATE KEY-----"] {
        let line = near_miss.repeat(50_000 / near_miss.len());
        let found = scan("a", format!("{line} ---- ghp_{}", random(MIXED, 36)), &[]);
        assert_eq!(found.iter().map(|finding| finding.rule).collect::<Vec<_>>(), ["github-token"]);
    }
}
