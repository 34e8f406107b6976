use yu_proto::v1::event::Kind;
use yu_proto::v1::*;

use super::*;
use crate::render::text::unstyled;

const SCREEN: Size = Size { columns: 90, rows: 16 };
const NOW_MS: i64 = 90_000;

fn run(id: &str, state: RunState, title: &str) -> Run {
    let (run, title, workspace) = (id.into(), title.into(), "/home/ada/项目".into());
    let usage = Some(Usage { usd: 0.0058, ..Usage::default() });
    Run { run, state: state.into(), title, workspace, usage, steps: 3, ..Run::default() }
}

fn snapshot(command: &str) -> Snapshot {
    let question = Question {
        id: "q1".into(),
        command: command.into(),
        permissions: vec!["network".into()],
        ..Question::default()
    };
    let today = Spending { hit: 900, miss: 100, usd: 0.12, requests: 9, ..Spending::default() };
    let pool = Pool {
        pool: "9f2c".into(),
        workspace: "/srv/app".into(),
        tokens: 2400,
        sessions: 3,
        hit: 3,
        miss: 1,
        ..Pool::default()
    };
    Snapshot {
        runs: vec![
            Run { outcome: Outcome::Verified.into(), ..run("ended1", RunState::Ended, "Fix the parser") },
            run("busy01", RunState::Running, "\x1b[2Jwipe"),
            run("asks01", RunState::Waiting, "Update the dependencies"),
        ],
        approvals: vec![Approval { run: "asks01".into(), question: Some(question) }],
        accounts: Accounts { pools: vec![pool], today, this_month: Spending { usd: 3.4, ..today } },
    }
}

fn board(snapshot: Snapshot) -> Board {
    let mut board = Board::default();
    board.update(snapshot);
    board
}

fn replay(board: &mut Board) {
    let started = Started { task: "Run the tests".into(), ..Started::default() };
    let notes =
        (1..=20).map(|number| Kind::Notice(Notice { text: format!("note {number}"), ..Notice::default() }));
    let call = ToolCall { id: "c".into(), tool: "bash".into(), subject: "make".into() };
    for (seq, kind) in
        (1..).zip([Kind::Started(started)].into_iter().chain(notes).chain([Kind::ToolCall(call)]))
    {
        board.event(Event { run: "busy01".into(), seq, kind: Some(kind), ..Event::default() });
    }
}

fn press(board: &mut Board, keys: &str) -> Vec<Order> {
    keys.chars().filter_map(|key| board.press(Key::Char(key), SCREEN)).collect()
}

fn shown(board: &mut Board) -> String {
    unstyled(&board.frame(NOW_MS, SCREEN))
}

fn decide(decision: Decision) -> Order {
    Order::Decide(DecideRequest { id: "q1".into(), decision: decision.into(), prefix: None })
}

#[test]
fn the_overview_shows_approvals_runs_pools_and_spending() {
    let mut board = board(snapshot("npm install\nrm x"));
    replay(&mut board);
    insta::assert_snapshot!(shown(&mut board));
}

#[test]
fn an_opened_run_is_read_from_its_start_follows_its_end_and_scrolls() {
    let mut board = board(snapshot("ls"));
    replay(&mut board);
    assert_eq!(board.press(Key::Enter, SCREEN), Some(Order::Refresh));
    assert_eq!(board.cursors(), [("busy01".into(), 0), ("asks01".into(), 0)].into());
    replay(&mut board);
    let end = shown(&mut board);
    board.press(Key::Home, SCREEN);
    insta::assert_snapshot!(end + &shown(&mut board));
}

#[test]
fn sub_agents_at_work_are_listed_under_their_run() {
    let began = |task: &str| {
        Kind::AgentStarted(AgentStarted {
            agent_type: "search".into(),
            task: task.into(),
            ..AgentStarted::default()
        })
    };
    let kinds = [
        ("1", began("Find the parser")),
        ("2", began("Has ended")),
        ("3", began("Find the lexer")),
        ("1.4", began("Read it")),
        (
            "1.4",
            Kind::Reply(Reply {
                step: 2,
                usage: Some(Usage { usd: 0.001, ..Usage::default() }),
                ..Reply::default()
            }),
        ),
        ("3", Kind::ToolCall(ToolCall { tool: "grep".into(), subject: "lex".into(), ..ToolCall::default() })),
        ("2", Kind::AgentEnded(AgentEnded::default())),
    ];
    let mut board = board(Snapshot { approvals: Vec::new(), ..snapshot("") });
    for (seq, (agent, kind)) in (1..).zip(kinds) {
        board.event(Event { run: "busy01".into(), seq, time_ms: 0, agent: agent.into(), kind: Some(kind) });
    }
    press(&mut board, "j");
    insta::assert_snapshot!(shown(&mut board));
}

#[test]
fn a_command_can_be_allowed_only_once_all_of_it_has_been_shown() {
    let long = || board(snapshot(&"echo harmless\n".repeat(30)));
    assert_eq!(press(&mut long(), "ays ys"), []);
    assert_eq!(press(&mut long(), "a  y"), [decide(Decision::Once)]);
    assert_eq!(press(&mut long(), "an"), [decide(Decision::Denied)]);
    assert_eq!(press(&mut board(snapshot("ls")), "yas"), [decide(Decision::Session)]);
}

#[test]
fn a_question_that_was_answered_elsewhere_closes() {
    let mut board = board(snapshot("ls"));
    press(&mut board, "a");
    board.update(snapshot("rm -r src"));
    assert_eq!(shown(&mut board).lines().last(), Some("That question is no longer waiting."));
    assert_eq!(press(&mut board, "y"), []);
}

#[test]
fn cancelling_needs_a_yes_and_keeps_to_the_selected_run_when_the_list_moves() {
    let mut board = board(snapshot("ls"));
    assert_eq!(press(&mut board, "jjcykcn"), []);
    let mut shorter = snapshot("ls");
    shorter.runs.remove(1);
    board.update(shorter);
    assert_eq!(press(&mut board, "cy"), [Order::Cancel("asks01".into())]);
}

#[test]
fn every_page_fills_any_screen_exactly_and_the_selection_stays_in_view() {
    for (columns, rows) in [(1, 1), (2, 2), (10, 3), (40, 5), (80, 24), (300, 100)] {
        let runs = (0..200).map(|number| run(&format!("run{number}"), RunState::Running, "汉字")).collect();
        let (mut board, screen) = (board(Snapshot { runs, ..snapshot("ls") }), Size { columns, rows });
        for key in [Key::End, Key::Enter, Key::PageUp, Key::Char('a'), Key::Escape, Key::Escape] {
            board.press(key, screen);
            let frame = board.frame(NOW_MS, screen);
            assert!(frame.len() == rows && frame.iter().all(|line| line.width() <= columns), "{frame:?}");
        }
        assert_eq!(unstyled(&board.frame(NOW_MS, screen)).contains("▸ run199"), rows >= 5);
    }
}
