//! Admitting the files that come with a task.

use yu_proto::Problem;

use super::admit::Admission;

const MAX_FILES: usize = 64;

impl Admission {
    /// Each one once, and relative to the workspace, so that it means the same in a worktree.
    pub(super) fn admit_files(&self, files: &[String]) -> Result<Vec<String>, Problem> {
        if files.len() > MAX_FILES {
            return Err(Problem::invalid(format!("a task takes at most {MAX_FILES} files"))
                .hint("Give their folder instead."));
        }
        let (root, mut admitted) = (self.project.root(), Vec::new());
        for file in files {
            let hint = format!("Give the path of a file or folder in {}.", root.display());
            let Some(path) = self.project.resolve(file).ok().filter(|_| !file.is_empty()) else {
                return Err(Problem::invalid(format!("`{file}` is no path in the workspace")).hint(hint));
            };
            if !root.join(&path).exists() {
                return Err(Problem::not_found(format!("there is no file `{file}`")).hint(hint));
            }
            let path =
                if path.as_os_str().is_empty() { ".".into() } else { path.to_string_lossy().into_owned() };
            if !admitted.contains(&path) {
                admitted.push(path);
            }
        }
        Ok(admitted)
    }
}
