//! How commands start and end.

use tokio::io::AsyncWriteExt;
use yud::exec::{Command, ExecError, Exit, Mode, Stdin, Strength};

use crate::fixture::{Kernel, Machine, everywhere, line, on, rest};

/// Leaves behind a process with no parent and a session of its own, which holds the output open.
const DETACH: &str = "set -m; (bash -c 'echo $$; exec sleep infinity' &) &";

fn in_every_mode(test: impl AsyncFn(Machine) + Sync) {
    everywhere(&test);
    on(Kernel::AsItIs, &async |mut machine: Machine| {
        machine.spec.mode = Mode::Off;
        test(machine).await;
    });
}

#[test]
fn output_is_merged_and_the_exit_is_reported() {
    in_every_mode(async |machine| {
        let inside = machine.open();
        let ended = inside.finish(inside.command("cat; echo out; echo err >&2; exit 3")).await;
        assert_eq!(ended, (Exit::Code(3), "out\nerr\n".into()));
        assert_eq!(inside.finish(inside.command("kill -TERM $$")).await.0, Exit::Signal(15));
    });
}

#[test]
fn a_piped_command_speaks_on_standard_input_and_output_only() {
    everywhere(async |machine| {
        let inside = machine.open();
        let command = Command { stdin: Stdin::Piped, ..inside.command("echo noise >&2; tr a-z A-Z") };
        let mut process = inside.sandbox.spawn(command).await.unwrap();
        process.input.take().unwrap().write_all(b"ping").await.unwrap();
        assert_eq!(rest(&mut process).await, "PING");
    });
}

#[test]
fn a_shell_starts_clean() {
    in_every_mode(async |mut machine| {
        machine.put("home/work/rc", "echo sourced");
        machine.set("BASH_ENV", "./rc");
        machine.set("GIT_DIR", "/elsewhere");
        machine.set("PAGER", "less");
        machine.spec.umask = Some(0o027);
        let script = "echo $PAGER ${GIT_DIR-unset}; umask; ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status";
        let expected = "cat unset\n0027\n0\n1\n2\n3\nSigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n";
        assert_eq!(machine.open().run(script).await, expected);
    });
}

#[test]
fn a_script_may_be_longer_than_any_argument() {
    everywhere(async |machine| {
        let text = "a 'line' with $signs\n".repeat(150_000);
        let output = machine.open().run(&format!("cat > big <<'END'\n{text}END\nls /proc/self/fd")).await;
        assert_eq!(output, "0\n1\n2\n3\n");
        assert!(machine.read("home/work/big") == Some(text));
    });
}

#[test]
fn a_command_that_cannot_start_says_why_and_spoils_nothing() {
    everywhere(async |machine| {
        let inside = machine.open();
        let error = async |command| inside.sandbox.spawn(command).await.unwrap_err().to_string();
        assert_eq!(
            error(Command { directory: "/gone".into(), ..inside.command("true") }).await,
            "cannot start the command: cannot enter /gone: No such file or directory (os error 2)"
        );
        assert!(error(inside.command("echo \0")).await.contains("NUL byte"));
        assert_eq!(inside.run("echo fine").await, "fine\n");
    });
}

#[test]
fn killing_a_command_ends_what_it_detached_and_nothing_else() {
    in_every_mode(async |machine| {
        let inside = machine.open();
        let mut spared = inside.start(DETACH).await;
        let mut doomed = inside.start(&format!("{DETACH} sleep infinity")).await;
        let survivor = line(&mut spared).await;
        line(&mut doomed).await;
        assert_eq!(spared.handle.wait().await, Exit::Code(0));

        doomed.handle.kill();
        assert_eq!(doomed.handle.wait().await, Exit::Signal(9));
        assert_eq!(rest(&mut doomed).await, "");
        inside.run(&format!("kill -0 {survivor}")).await;

        spared.handle.kill();
        assert_eq!(rest(&mut spared).await, "");
        assert_eq!(spared.handle.wait().await, Exit::Code(0));
    });
}

#[test]
fn every_process_is_gone_when_close_returns() {
    in_every_mode(async |machine| {
        let inside = machine.open();
        let mut process = inside.start(&format!("{DETACH} sleep infinity")).await;
        line(&mut process).await;
        inside.sandbox.close().await;
        assert_eq!(rustix::io::read(&process.output, &mut [0]), Ok(0));
        assert_eq!(process.handle.wait().await, Exit::Signal(9));
    });
}

/// To the helper, this is the same as a daemon that was killed.
#[test]
fn dropping_the_sandbox_ends_every_process() {
    in_every_mode(async |machine| {
        let inside = machine.open();
        let mut process = inside.start(DETACH).await;
        line(&mut process).await;
        drop(inside);
        assert_eq!(rest(&mut process).await, "");
    });
}

#[test]
fn a_command_that_kills_its_parent_ends_with_it() {
    in_every_mode(async |machine| {
        let inside = machine.open();
        let ended = inside.finish(inside.command("kill -KILL $PPID; sleep infinity")).await;
        assert_eq!(ended, (Exit::Signal(9), String::new()));
        assert_eq!(inside.run("echo next").await, "next\n");
    });
}

#[test]
fn a_command_that_stops_its_parent_can_still_be_killed() {
    in_every_mode(async |machine| {
        let inside = machine.open();
        let mut process = inside.start("kill -STOP $PPID; echo stopped; sleep infinity").await;
        line(&mut process).await;
        process.handle.kill();
        assert_eq!(process.handle.wait().await, Exit::Signal(9));
    });
}

#[test]
fn a_helper_that_died_is_started_again() {
    on(Kernel::NoNamespaces, &async |machine: Machine| {
        let inside = machine.open();
        let script =
            "read -r _ name _ server _ < /proc/$PPID/stat; echo $name; kill -KILL $server; sleep infinity";
        assert_eq!(inside.finish(inside.command(script)).await, (Exit::Signal(9), "(yu-sandbox)\n".into()));
        assert_eq!(inside.run("echo again").await, "again\n");
    });
}

#[test]
fn commands_have_no_way_into_other_processes() {
    everywhere(async |machine| {
        let inside = machine.open();
        let ours = format!("cat /proc/{}/environ", std::process::id());
        assert_eq!(
            inside.allowed(&[&ours, "cat /proc/$PPID/environ", "ls /proc/$PPID/root/"]).await,
            [""; 0]
        );
        let kept = if rustix::process::geteuid().is_root() { "b" } else { "0" };
        let powers = inside.run("grep -E '^(CapPrm|NoNewPrivs)' /proc/self/status").await;
        assert_eq!(powers, format!("CapPrm:\t{kept:0>16}\nNoNewPrivs:\t1\n"));
    });
}

#[test]
fn namespaces_in_which_nothing_can_be_mounted_give_way_to_landlock() {
    on(Kernel::NoMounts, &async |machine: Machine| {
        let inside = machine.open();
        assert!(matches!(inside.sandbox.strength().await, Ok(Strength::Landlock { .. })));
        assert_eq!(inside.allowed(&["touch here", "touch $M/there"]).await, ["touch here"]);
    });
}

#[test]
fn where_nothing_can_be_enforced_nothing_runs_unless_the_sandbox_is_off() {
    on(Kernel::NoNamespacesOrLandlock, &async |mut machine: Machine| {
        let inside = machine.open();
        assert_eq!(inside.sandbox.strength().await.unwrap(), Strength::None);
        assert!(matches!(inside.sandbox.spawn(inside.command("true")).await, Err(ExecError::Unenforceable)));
        machine.spec.mode = Mode::Off;
        machine.open().run("echo free > $M/there").await;
        assert_eq!(machine.read("there").as_deref(), Some("free\n"));
    });
}
