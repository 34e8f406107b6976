use std::process::ExitCode;

use yud::exec;

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|flag| flag == exec::SUPERVISE_FLAG) {
        return exec::supervise();
    }
    ExitCode::SUCCESS
}
