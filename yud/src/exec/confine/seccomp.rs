//! Filters for the system calls that lead out of a sandbox.

use std::collections::BTreeMap;

use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::exec::strength::ABI_TRUNCATE;
use crate::exec::sys;

/// Marks the second number that x86-64 may have for each call.
const X32: i64 = 0x4000_0000;
/// The part of a socket's type that is not flags.
const SOCKET_KIND: u64 = 0xf;

/// A call, and the cases in which it is refused. With none, it always is.
type Refusal = (i64, Vec<SeccompRule>);

/// The kinds of socket that a command may open.
pub struct Sockets {
    pub internet: bool,
    pub unix: bool,
}

/// Applies to this process and its descendants. To programs, the kernel seems to lack these features.
pub fn forbid_escapes() -> anyhow::Result<()> {
    let new_user = || rule(&[(0, MaskedEq(libc::CLONE_NEWUSER as u64), libc::CLONE_NEWUSER)]);
    let mut refusals = vec![
        // The user's keyrings belong to no namespace.
        (libc::SYS_add_key, vec![]),
        (libc::SYS_keyctl, vec![]),
        (libc::SYS_request_key, vec![]),
        // Its operations pass no filter.
        (libc::SYS_io_uring_setup, vec![]),
        // In a namespace of its own, a command could remove files that only a mount here protects.
        (libc::SYS_unshare, vec![new_user()?]),
        (libc::SYS_clone, vec![new_user()?]),
        // A filter cannot read its flags. The C library falls back to `clone`.
        (libc::SYS_clone3, vec![]),
        // A virtual machine's line to its host ignores network namespaces.
        (libc::SYS_socket, vec![rule(&[(0, Eq, libc::AF_VSOCK)])?]),
    ];
    if (1..ABI_TRUNCATE).contains(&sys::landlock_abi()) {
        refusals.push((libc::SYS_truncate, vec![]));
    }
    Ok(seccompiler::apply_filter(&compile(refusals, libc::ENOSYS)?)?)
}

pub fn only(sockets: Sockets) -> anyhow::Result<BpfProgram> {
    let mut families = Vec::new();
    let mut refusals = Vec::new();
    if sockets.internet {
        // Resolving a name asks netlink for the machine's addresses.
        families.extend([libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]);
    }
    if sockets.unix {
        families.push(libc::AF_UNIX);
    } else {
        // One of a pair of datagram sockets can still send to any path.
        let kinds = [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| rule(&[(1, MaskedEq(SOCKET_KIND), kind)]));
        refusals.push((libc::SYS_socketpair, kinds.into_iter().collect::<Result<_, _>>()?));
    }
    let is_other: Vec<_> = families.into_iter().map(|family| (0, Ne, family)).collect();
    refusals.push((libc::SYS_socket, if is_other.is_empty() { vec![] } else { vec![rule(&is_other)?] }));
    compile(refusals, libc::EACCES)
}

/// Matches when every numbered argument compares as given.
fn rule(conditions: &[(u8, SeccompCmpOp, i32)]) -> anyhow::Result<SeccompRule> {
    let conditions = conditions.iter().map(|(argument, comparison, value)| {
        SeccompCondition::new(*argument, SeccompCmpArgLen::Dword, comparison.clone(), *value as u64)
    });
    Ok(SeccompRule::new(conditions.collect::<Result<_, _>>()?)?)
}

fn compile(refusals: Vec<Refusal>, errno: i32) -> anyhow::Result<BpfProgram> {
    let mut rules = BTreeMap::new();
    for (call, cases) in refusals {
        if cfg!(target_arch = "x86_64") {
            rules.insert(call | X32, cases.clone());
        }
        rules.insert(call, cases);
    }
    let refuse = SeccompAction::Errno(errno as u32);
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?
        .try_into()?)
}
