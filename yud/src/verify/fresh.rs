//! Build tools trust modification times, so a file that changed without getting a new one is not rebuilt.

use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::workspace::Files;

/// Renaming a file into place, or setting its mode, comes this soon after writing it, by the file system's coarse clock.
const SOON: Duration = Duration::from_millis(5);

/// Gives the present time to those of the `changed` files that a tool could take for unchanged.
/// Returns whether there were any. The others keep theirs, so that nothing is rebuilt for no reason.
pub fn bring_forward<'a>(files: &Files, changed: impl IntoIterator<Item = &'a PathBuf>) -> bool {
    let misleading = |path: &PathBuf| {
        let metadata = files.open(path).and_then(|file| file.metadata()).ok().filter(Metadata::is_file)?;
        let (modified, changed) = (metadata.modified().ok()?, changed_at(&metadata));
        let cached = bytecode(files, path);
        let is_old = modified + SOON < changed;
        let is_cached =
            cached.iter().any(|cache| cache.source_second == second(modified) && cache.written <= changed);
        (is_old || is_cached).then(|| (changed, path.clone(), cached))
    };
    let mut stale: Vec<_> = changed.into_iter().filter_map(misleading).collect();
    // In the order of their real changes, so that an output stays older than a source that changed after it.
    stale.sort_by_key(|(changed, ..)| *changed);
    for (_, path, cached) in &stale {
        let mut now = SystemTime::now();
        while cached.iter().any(|cache| cache.source_second == second(now)) {
            now += Duration::from_secs(1);
        }
        if let Err(error) = files.open(path).and_then(|file| file.set_modified(now)) {
            tracing::warn!(%error, ?path, "cannot bring a file's time forward");
        }
    }
    !stale.is_empty()
}

/// Whether any of these files was written or given a new time after `moment`.
pub fn any_touched<'a>(
    files: &Files,
    mut paths: impl Iterator<Item = &'a PathBuf>,
    moment: SystemTime,
) -> bool {
    paths.any(|path| {
        files.open(path).and_then(|file| file.metadata()).is_ok_and(|metadata| changed_at(&metadata) > moment)
    })
}

/// Python takes bytecode to be current if the source's size and whole second are those that it recorded.
struct Bytecode {
    source_second: u32,
    written: SystemTime,
}

fn bytecode(files: &Files, source: &Path) -> Vec<Bytecode> {
    let Some(module) = source.file_name().and_then(|name| name.to_str()?.strip_suffix("py")) else {
        return Vec::new();
    };
    let folder = source.with_file_name("__pycache__");
    let read = |mut file: File| {
        let mut header = [0; 12];
        file.read_exact(&mut header).ok()?;
        let source_second = u32::from_le_bytes(*header.last_chunk()?);
        Some(Bytecode { source_second, written: changed_at(&file.metadata().ok()?) })
    };
    let names = files.list(&folder).into_iter().flatten().map(|(name, _)| name);
    let own = names.filter(|name| name.to_str().is_some_and(|name| name.starts_with(module)));
    own.filter_map(|name| read(files.open(&folder.join(name)).ok()?)).collect()
}

fn second(time: SystemTime) -> u32 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs() as u32)
}

fn changed_at(metadata: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH
        + Duration::new(metadata.ctime().try_into().unwrap_or(0), metadata.ctime_nsec() as u32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::fixture::Fixture;

    #[test]
    fn only_a_time_that_would_mislead_is_changed_and_never_through_a_link() {
        let fixture = Fixture::new(&[("old.c", ""), ("new.c", ""), ("../outside", "")]);
        fixture.link("link.c", "../outside");
        let open = |path| File::open(fixture.root.join(path)).unwrap();
        let modified = |path| open(path).metadata().unwrap().modified().unwrap();
        for path in ["old.c", "../outside"] {
            open(path).set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        let new = modified("new.c");

        let changed = ["old.c", "new.c", "link.c", "gone.c"].map(PathBuf::from);
        assert!(!bring_forward(&fixture.files, &changed[1..]));
        assert!(bring_forward(&fixture.files, &changed));
        assert!(modified("old.c") >= new);
        assert_eq!([modified("new.c"), modified("../outside")], [new, SystemTime::UNIX_EPOCH]);
    }

    #[test]
    fn a_source_leaves_the_second_that_older_bytecode_recorded() {
        let (fixture, now) = (Fixture::new(&[]), SystemTime::now() + Duration::from_secs(3600));
        fixture.put("__pycache__/a.cpython-311.pyc", [[0; 4], [0; 4], second(now).to_le_bytes()].concat());
        fixture.put("a.py", "");
        let source = File::open(fixture.root.join("a.py")).unwrap();
        source.set_modified(now).unwrap();
        assert!(bring_forward(&fixture.files, &[PathBuf::from("a.py")]));
        assert_ne!(second(source.metadata().unwrap().modified().unwrap()), second(now));
    }
}
