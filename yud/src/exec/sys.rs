//! The system calls that have no safe wrapper. All but the last two are used only while a process has one thread.
#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::{io, mem, ptr};

use rustix::mount::MountAttrFlags;
use rustix::net::{AddressFamily, SocketType};
use rustix::process::Pid;
use rustix::thread::UnshareFlags;

fn checked(result: impl Into<i64>) -> io::Result<i32> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value as i32),
    }
}

/// Copies this process, into new namespaces if any are named. The copy gets `None`.
pub fn fork(namespaces: UnshareFlags) -> io::Result<Option<Pid>> {
    let flags = libc::c_ulong::from(namespaces.bits()) | libc::SIGCHLD as libc::c_ulong;
    // SAFETY: without a new stack or shared memory this is `fork`, and no other thread can hold a lock.
    checked(unsafe { libc::syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize) })
        .map(Pid::from_raw)
}

/// Runs `prepare` in the new process, just before it becomes the program.
pub fn before_exec(
    command: &mut std::process::Command,
    prepare: impl FnMut() -> io::Result<()> + Send + Sync + 'static,
) {
    // SAFETY: no other thread can hold a lock at the fork, so the child may do anything.
    unsafe { command.pre_exec(prepare) };
}

/// Closes what this process inherited. Must come before anything is opened.
pub fn close_inherited() -> io::Result<()> {
    let open: Vec<RawFd> = std::fs::read_dir("/proc/self/fd")?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

/// Lets the next program inherit `file` as descriptor `number`. For use in [`before_exec`] only.
pub fn inherit_as(file: BorrowedFd<'_>, number: RawFd) -> io::Result<()> {
    // SAFETY: whatever had this number is not used again before `exec`.
    checked(unsafe { libc::dup2(file.as_raw_fd(), number) })?;
    // SAFETY: only clears a flag, which `dup2` leaves set if the two numbers are the same.
    checked(unsafe { libc::fcntl(number, libc::F_SETFD, 0) }).map(drop)
}

fn signal_set(signals: impl IntoIterator<Item = i32>) -> libc::sigset_t {
    // SAFETY: all zeros is the empty set, and `sigaddset` rejects numbers out of range.
    unsafe {
        let mut set = mem::zeroed();
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

fn block_only(signals: impl IntoIterator<Item = i32>) {
    // SAFETY: the set is valid for the call.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &signal_set(signals), ptr::null_mut()) };
}

/// Makes this process deaf to signals, while its children inherit none as ignored.
pub fn block_signals() {
    block_only(1..=libc::SIGRTMAX());
    for signal in 1..=libc::SIGRTMAX() {
        // The C library refuses to touch the two signals that it reserves, yet `posix_spawn` ignores them.
        let default = [0u64; 4];
        // SAFETY: zeros are the kernel's `sigaction` for the default action, and its signal set has 8 bytes.
        unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, &default, 0usize, 8usize) };
    }
}

pub fn unblock_signals() {
    block_only([]);
}

/// A descriptor that is readable when a child has ended or stopped.
pub fn child_signals() -> io::Result<OwnedFd> {
    let flags = libc::SFD_CLOEXEC | libc::SFD_NONBLOCK;
    // SAFETY: the set is valid for the call, and the new descriptor has no other owner.
    unsafe { Ok(OwnedFd::from_raw_fd(checked(libc::signalfd(-1, &signal_set([libc::SIGCHLD]), flags))?)) }
}

/// Moves the calling thread into a new network that has only a loopback.
pub fn enter_new_network() -> io::Result<()> {
    // SAFETY: only unsharing the descriptor table is unsafe.
    unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNET) }?;
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeros is a valid `ifreq`, which is what this request reads.
    checked(unsafe {
        let mut request: libc::ifreq = mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    })
    .map(drop)
}

pub enum Depth {
    Top,
    Recursive,
}

/// Adds restrictions to a mount.
pub fn restrict_mount(mount: BorrowedFd<'_>, flags: MountAttrFlags, depth: Depth) -> io::Result<()> {
    let attributes =
        libc::mount_attr { attr_set: flags.bits().into(), attr_clr: 0, propagation: 0, userns_fd: 0 };
    let at = match depth {
        Depth::Top => libc::AT_EMPTY_PATH,
        Depth::Recursive => libc::AT_EMPTY_PATH | libc::AT_RECURSIVE,
    };
    let (mount, size) = (mount.as_raw_fd(), size_of_val(&attributes));
    // SAFETY: the path and the attributes are valid for the call, and the size is theirs.
    checked(unsafe { libc::syscall(libc::SYS_mount_setattr, mount, c"".as_ptr(), at, &attributes, size) })
        .map(drop)
}

/// The kernel's version of Landlock, or 0 if it has none.
pub fn landlock_abi() -> u32 {
    const ASK_VERSION: usize = 1;
    // SAFETY: with this flag the call reads no memory and creates nothing.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) };
    version.try_into().unwrap_or(0)
}

/// By default glibc has eight heaps for each core, and each grows to the largest request that any of its threads built.
pub fn limit_heaps() {
    #[cfg(target_env = "gnu")]
    if let Ok(cores) = std::thread::available_parallelism() {
        // SAFETY: it only sets a number.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, cores.get() as libc::c_int) };
    }
}

/// glibc keeps freed pages for reuse, so an idle daemon would stay as large as it was at its busiest.
pub fn release_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes the allocator's own locks, and gives back only pages that hold no allocation.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Unmaps the program's code, which the kernel is slow to reclaim while it is mapped. It stays in the page cache
/// until the room is needed, and comes back as it is used.
pub fn release_code() {
    unsafe extern "C" {
        static __executable_start: u8;
        static etext: u8;
    }
    let (start, end) = (&raw const __executable_start, &raw const etext);
    // SAFETY: the linker puts only read-only pages of the program's file between these two, so no contents change.
    unsafe { libc::madvise(start.cast_mut().cast(), end.addr() - start.addr(), libc::MADV_DONTNEED) };
}
