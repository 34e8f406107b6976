//! A made-up machine for a sandbox to run on, and the kinds of kernel and user that it may meet.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::process::{Gid, Uid};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;
use yud::exec::{Command, Exit, Mode, Process, Sandbox, Spec, Stdin, Strength};

const NOBODY: u32 = 65534;

/// What a test takes away from the real kernel.
#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    AsItIs,
    /// As in most containers.
    NoNamespaces,
    /// As on Ubuntu, where a user gets namespaces but can mount nothing in them.
    NoMounts,
    NoNamespacesOrLandlock,
}

/// Runs a test with and without namespaces, as this user and, if that is root, as another too.
pub fn everywhere(test: impl AsyncFn(Machine) + Sync) {
    for kernel in [Kernel::AsItIs, Kernel::NoNamespaces] {
        on(kernel, &test);
    }
}

pub fn on(kernel: Kernel, test: &(impl AsyncFn(Machine) + Sync)) {
    let other = rustix::process::geteuid().is_root().then_some(NOBODY);
    for user in other.map(Some).into_iter().chain([None]) {
        // Filters and ids belong to a thread, and pass to the processes that it starts.
        let run = || {
            let machine = Machine::new(user);
            restrict(kernel);
            let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
            runtime.block_on(test(machine));
        };
        let thread = std::thread::Builder::new().name(format!("{kernel:?}, user {user:?}"));
        std::thread::scope(|scope| thread.spawn_scoped(scope, run).unwrap().join().unwrap());
    }
}

fn restrict(kernel: Kernel) {
    let flag = libc::CLONE_NEWNS as u64;
    let new_mounts = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(flag), flag);
    let clone = (libc::SYS_clone, vec![SeccompRule::new(vec![new_mounts.unwrap()]).unwrap()]);
    let refused = match kernel {
        Kernel::AsItIs => return,
        Kernel::NoNamespaces => BTreeMap::from([clone, (libc::SYS_unshare, vec![])]),
        Kernel::NoMounts => BTreeMap::from([(libc::SYS_mount, vec![]), (libc::SYS_fsopen, vec![])]),
        Kernel::NoNamespacesOrLandlock => {
            BTreeMap::from([clone, (libc::SYS_landlock_create_ruleset, vec![])])
        }
    };
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let filter =
        SeccompFilter::new(refused, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into().unwrap());
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

/// A folder with `home`, the workspace `home/work` and yu's own `state`. Scripts know it as `$M`.
pub struct Machine {
    pub root: PathBuf,
    pub spec: Spec,
    _folder: TempDir,
}

impl Machine {
    fn new(user: Option<u32>) -> Self {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let root = folder.path().canonicalize().unwrap();
        let mut program = PathBuf::from(env!("CARGO_BIN_EXE_yud"));
        if let Some(id) = user {
            // The build folder may be closed to other users.
            let copy = root.join("yud");
            let mut cp = std::process::Command::new("sh");
            cp.args(["-c", r#"ln "$0" "$1" 2>/dev/null || cp "$0" "$1""#]).args([&program, &copy]);
            assert!(cp.status().unwrap().success());
            program = copy;
            fs::set_permissions(&root, fs::Permissions::from_mode(0o755)).unwrap();
            std::os::unix::fs::chown(&root, Some(id), Some(id)).unwrap();
            let (uid, gid) = (Uid::from_raw(id), Gid::from_raw(id));
            rustix::thread::set_thread_groups(&[]).unwrap();
            rustix::thread::set_thread_res_gid(gid, gid, gid).unwrap();
            rustix::thread::set_thread_res_uid(uid, uid, uid).unwrap();
        }
        let path =
            format!("{0}/home/sdk/bin:{0}/home/.local/bin:{0}/home/.cargo/bin:/usr/bin:/bin", root.display());
        let variables = [("M", root.clone()), ("HOME", root.join("home")), ("PATH", path.into())];
        let spec = Spec {
            program,
            mode: Mode::Workspace,
            container: Default::default(),
            stand_in: None,
            lent: Default::default(),
            workspace: root.join("home/work"),
            git_dirs: Vec::new(),
            environment: variables.into_iter().collect(),
            umask: None,
            scratch: root.join("state/run"),
            homes: root.join("state/homes"),
            hidden: vec![root.join("state")],
            readable: Vec::new(),
            writable: Vec::new(),
        };
        fs::create_dir_all(&spec.workspace).unwrap();
        let machine = Self { root, spec, _folder: folder };
        machine.put("home/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
        machine
    }

    pub fn put(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.root.join(path)).ok()
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<Path>) {
        let variables = self.spec.environment.iter().chain([(name, value.as_ref().as_os_str())]);
        self.spec.environment = variables.collect();
    }

    /// Runs a script in the workspace as the user would, outside any sandbox.
    #[track_caller]
    pub fn host(&self, script: &str) -> String {
        let mut shell = std::process::Command::new("bash");
        shell
            .args(["-ec", script])
            .current_dir(&self.spec.workspace)
            .env_clear()
            .envs(self.spec.environment.iter());
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Makes the sandboxes that follow those of another run.
    pub fn next_run(&mut self) {
        self.spec.scratch.as_mut_os_string().push("-next");
    }

    pub fn open(&self) -> Inside {
        Inside { sandbox: Sandbox::new(self.spec.clone()), directory: self.spec.workspace.clone() }
    }
}

impl Drop for Machine {
    /// An overlay leaves a folder that nobody may enter.
    fn drop(&mut self) {
        let _ =
            std::process::Command::new("chmod").args(["-Rf", "u+rwX"]).arg(self.root.join("state")).status();
    }
}

pub struct Inside {
    pub sandbox: Sandbox,
    directory: PathBuf,
}

impl Inside {
    pub fn command(&self, script: &str) -> Command {
        Command {
            script: script.into(),
            directory: self.directory.clone(),
            network: false,
            stdin: Stdin::Null,
        }
    }

    pub async fn start(&self, script: &str) -> Process {
        self.sandbox.spawn(self.command(script)).await.unwrap()
    }

    pub async fn finish(&self, command: Command) -> (Exit, String) {
        let mut process = self.sandbox.spawn(command).await.unwrap();
        let output = rest(&mut process).await;
        (process.handle.wait().await, output)
    }

    /// The output of a script that must succeed.
    pub async fn run(&self, script: &str) -> String {
        let (exit, output) = self.finish(self.command(&format!("set -e; {script}"))).await;
        assert_eq!(exit, Exit::Code(0), "{script}: {output}");
        output
    }

    /// Those of the scripts that succeed.
    pub async fn allowed<'a>(&self, scripts: &[&'a str]) -> Vec<&'a str> {
        let mut allowed = Vec::new();
        for script in scripts {
            if self.finish(self.command(script)).await.0 == Exit::Code(0) {
                allowed.push(*script);
            }
        }
        allowed
    }

    pub async fn has_namespaces(&self) -> bool {
        self.sandbox.strength().await.unwrap() == Strength::Namespaces
    }
}

/// Returns only once no process holds the output, which makes it a proof that they have all ended.
pub async fn rest(process: &mut Process) -> String {
    let mut output = String::new();
    process.output.read_to_string(&mut output).await.unwrap();
    output
}

pub async fn line(process: &mut Process) -> String {
    let mut line = String::new();
    loop {
        match process.output.read_u8().await.unwrap() {
            b'\n' => return line,
            byte => line.push(byte.into()),
        }
    }
}
