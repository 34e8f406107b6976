//! The lines that each program prints when nothing is wrong. They are matched by hand, since compiling as many
//! regular expressions would take longer than running a command.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Keep,
    Passed,
    Noise,
    /// Source code, beside an error that gives its place.
    Quoted,
    /// It says whose the following lines are, and is kept only if one of them is.
    Heading,
}

pub struct Line<'a> {
    pub text: &'a str,
    pub previous: &'a str,
    pub next: &'a str,
    pub after_dropped: bool,
}

pub struct Runner {
    /// Its rules apply only to output that holds one of these.
    pub signs: &'static [&'static str],
    pub fate: fn(&Line) -> Option<Fate>,
}

pub const RUNNERS: &[Runner] = &[
    Runner { signs: &["-----\nRan "], fate: unittest },
    Runner { signs: &[" test session starts ", " passed in ", " failed in "], fate: pytest },
    Runner {
        signs: &["test result: ", "   Compiling", "    Checking", "  Downloaded", "Nextest run"],
        fate: cargo,
    },
    Runner { signs: &["=== RUN ", "\t[no test files]", "go: downloading "], fate: go },
    Runner { signs: &["Test Suites: ", "Test Files ", " passing (", "ℹ pass "], fate: javascript },
    Runner { signs: &["error TS", "\x1b[90m TS", "Projects in this build: "], fate: tsc },
    Runner { signs: &["TAP version "], fate: tap },
    Runner { signs: &["npm warn deprecated ", "npm WARN deprecated ", "npm http ", "npm notice"], fate: npm },
    Runner {
        signs: &[
            "Requirement already satisfied: ",
            "Successfully installed ",
            "  Downloading ",
            "  Using cached ",
        ],
        fate: pip,
    },
];

/// Whether `text` stands where a runner quotes the messages of failures, given whether the line before it `was`.
pub fn is_among_failures(text: &str, was: bool) -> bool {
    let opens =
        starts_with_any(text, &["  ● ", "⎯", "✖ failing tests:", "failures:", "FAIL: test", "ERROR: test"])
            || text.contains("= FAILURES =")
            || text.strip_suffix(" failing").is_some_and(|count| is_all(count.trim_start(), "0123456789"));
    let closes =
        starts_with_any(text, &["PASS ", "FAIL ", "Test Suites: ", " Test Files ", "test result: ", "Ran "])
            || text.contains("= short test summary info =")
            || text.contains("= test session starts =");
    opens || was && !closes
}

fn fate(passed: bool, noise: bool) -> Option<Fate> {
    passed.then_some(Fate::Passed).or(noise.then_some(Fate::Noise))
}

fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

fn is_all(text: &str, characters: &str) -> bool {
    !text.is_empty() && text.chars().all(|character| characters.contains(character))
}

fn unittest(&Line { text, previous, next, after_dropped, .. }: &Line) -> Option<Fate> {
    let is_name = |text: &str| {
        text.strip_suffix(')').and_then(|text| text.split_once(" (")).is_some_and(|(method, class)| {
            [method, class]
                .iter()
                .all(|name| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.".contains(c)))
        })
    };
    // A test with a docstring takes two lines.
    let status = text
        .rsplit_once(" ... ")
        .filter(|(test, _)| is_name(test) || is_name(previous))
        .map(|(_, status)| status);
    let is_rule = text.len() == 70 && (is_all(text, "=") || is_all(text, "-"));
    let points_into_dropped_code = after_dropped
        && previous.starts_with("    ")
        && text.starts_with("    ")
        && text.contains('^')
        && is_all(text, " ^~");
    match status {
        _ if is_name(text) && next.contains(" ... ") => Some(Fate::Heading),
        Some("ok") => Some(Fate::Passed),
        // Each is named again, with its traceback.
        Some("FAIL" | "ERROR") => Some(Fate::Noise),
        _ => fate(text.len() > 3 && is_all(text, "."), is_rule || points_into_dropped_code),
    }
}

fn pytest(&Line { text, .. }: &Line) -> Option<Fate> {
    let before_share =
        text.strip_suffix("%]").and_then(|text| text.rsplit_once('[')).map(|(before, _)| before.trim_end());
    let status = before_share.and_then(|before| before.split(' ').next_back());
    let passed = status.is_some_and(|status| status == "PASSED" || is_all(status, "."))
        || text.starts_with("PASSED ") && text.contains("::")
        || text.starts_with("[gw") && text.contains("] PASSED ");
    fate(passed, starts_with_any(text, &["cachedir: ", "plugins: "]))
}

fn cargo(&Line { text, .. }: &Line) -> Option<Fate> {
    let passed = text.starts_with("test ") && text.ends_with(" ... ok") || text.starts_with("        PASS [");
    let is_of_a_crate = text.split_whitespace().nth(2).is_some_and(|version| version.starts_with('v'));
    let verbs = ["   Compiling ", "    Checking ", "  Downloaded ", "       Fresh ", " Documenting "];
    let is_count = text.starts_with("running ") && (text.ends_with(" test") || text.ends_with(" tests"));
    fate(passed, is_of_a_crate && starts_with_any(text, &verbs) || is_count)
}

fn go(&Line { text, .. }: &Line) -> Option<Fate> {
    if starts_with_any(text, &["=== RUN ", "=== CONT ", "=== NAME "]) {
        return Some(Fate::Heading);
    }
    let noise = text == "PASS"
        || starts_with_any(text, &["=== PAUSE ", "go: downloading "])
        || text.ends_with("\t[no test files]");
    fate(text.trim_start().starts_with("--- PASS: "), noise)
}

/// Jest, Vitest, Mocha and Node's own runner.
fn javascript(&Line { text, .. }: &Line) -> Option<Fate> {
    let inner = text.trim_start();
    let passed = starts_with_any(inner, &["✓ ", "✔ ", "√ "])
        || text.starts_with("PASS ")
        || text.starts_with(" PASS  ");
    let own_code = [
        "node:internal/",
        "node:async_hooks",
        "/node_modules/jest-",
        "/node_modules/@vitest/",
        "/node_modules/mocha/",
    ];
    fate(passed, inner.starts_with("at ") && own_code.iter().any(|place| inner.contains(place)))
}

fn tap(&Line { text, after_dropped, .. }: &Line) -> Option<Fate> {
    let inner = text.trim_start();
    let passed = inner
        .strip_prefix("ok ")
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()) && !rest.contains(" # "));
    let is_its_block = after_dropped
        && (["---", "..."].contains(&inner) || starts_with_any(inner, &["duration_ms: ", "type: '"]));
    fate(
        passed,
        is_its_block || inner.starts_with("# Subtest: ") || inner.ends_with(')') && inner.contains(" (node:"),
    )
}

/// With `--pretty`, each quoted line of source has its number before it and squiggles below.
fn tsc(&Line { text, previous, next, after_dropped }: &Line) -> Option<Fate> {
    let is_underlined = |source: &str, below: &str| {
        let number = source.trim_start().split(' ').next().unwrap_or_default();
        is_all(number, "0123456789") && below.starts_with(' ') && is_all(below, " ~") && below.contains('~')
    };
    if is_underlined(text, next) || is_underlined(previous, text) || after_dropped && text.trim() == "..." {
        return Some(Fate::Quoted);
    }
    // `--build` and `--watch` put the time before what they are doing.
    let stamped = text.split_once(" - ").or_else(|| text.split_once("] "));
    let is_progress = stamped.is_some_and(|(time, doing)| {
        let verbs = ["Projects in this build:", "Project '", "Building project '", "Starting compilation"];
        time.matches(':').count() == 2 && starts_with_any(doing, &verbs) && !doing.contains("can't be built")
    });
    let is_listed = after_dropped && text.starts_with("    * ") && text.ends_with(".json");
    fate(false, is_progress || is_listed)
}

fn npm(&Line { text, .. }: &Line) -> Option<Fate> {
    let is_fetched =
        starts_with_any(text, &["npm http fetch GET 200 ", "npm http fetch POST 200 ", "npm http cache "]);
    let is_advert = text == "npm notice"
        || starts_with_any(text, &["npm notice New ", "npm notice Changelog: ", "npm notice To update "]);
    fate(
        false,
        is_fetched || is_advert || starts_with_any(text, &["npm warn deprecated ", "npm WARN deprecated "]),
    )
}

fn pip(&Line { text, .. }: &Line) -> Option<Fate> {
    let inner = text.trim_start();
    if text.starts_with("Collecting ") {
        return Some(Fate::Heading);
    }
    let noise = starts_with_any(
        inner,
        &["Downloading ", "Using cached ", "Obtaining dependency information for ", "━"],
    ) || text.starts_with("Requirement already satisfied: ") && text.contains(" (from ")
        || text.starts_with("  ")
            && (text.ends_with(": started") || text.ends_with(": finished with status 'done'"));
    fate(false, noise)
}
