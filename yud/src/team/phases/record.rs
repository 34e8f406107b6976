//! Where a team run stands, and the moves that it may make. Nothing here does I/O.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use yu_proto::v1::{ModuleState, StopReason, TeamPhase};

use crate::agent::Plan;
use crate::events::Stop;

pub const SEARCHER: &str = "searcher";
pub const ARCHITECT: &str = "architect";
pub const INTEGRATOR: &str = "integrator";
const MAX_NAME_CHARS: usize = 24;

const PHASE_MOVES: &[(TeamPhase, TeamPhase)] = &[
    (TeamPhase::Unspecified, TeamPhase::Research),
    (TeamPhase::Research, TeamPhase::Planning),
    (TeamPhase::Planning, TeamPhase::Approval),
    (TeamPhase::Approval, TeamPhase::Coding),
    (TeamPhase::Coding, TeamPhase::Merging),
    (TeamPhase::Merging, TeamPhase::Checking),
    (TeamPhase::Checking, TeamPhase::Applying),
    (TeamPhase::Applying, TeamPhase::Applied),
    // No module has changed a file.
    (TeamPhase::Merging, TeamPhase::Applied),
    // The user has changed the same lines since the merge.
    (TeamPhase::Checking, TeamPhase::Merging),
    (TeamPhase::Applying, TeamPhase::Merging),
    // The run is resumed with modules unfinished.
    (TeamPhase::Merging, TeamPhase::Coding),
    (TeamPhase::Checking, TeamPhase::Coding),
    (TeamPhase::Applied, TeamPhase::Coding),
];

const MODULE_MOVES: &[(ModuleState, ModuleState)] = &[
    (ModuleState::Waiting, ModuleState::Coding),
    (ModuleState::Coding, ModuleState::Reviewing),
    (ModuleState::Reviewing, ModuleState::Coding),
    (ModuleState::Reviewing, ModuleState::Done),
    (ModuleState::Done, ModuleState::Applied),
    // It has changed no file, so there is nothing to review.
    (ModuleState::Coding, ModuleState::Done),
    (ModuleState::Coding, ModuleState::Conflicted),
    (ModuleState::Reviewing, ModuleState::Conflicted),
    (ModuleState::Done, ModuleState::Conflicted),
    (ModuleState::Conflicted, ModuleState::Coding),
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Record {
    phase: TeamPhase,
    /// The text of `context.md`.
    pub context: String,
    pub plan: Plan,
    /// Each after those that it needs.
    pub modules: Vec<Module>,
    /// Those who have been called on, by name.
    pub members: BTreeMap<String, Member>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Member {
    pub part: String,
    pub session: String,
    /// What it is told when it next works.
    pub unheard: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Module {
    /// Its coder's too. It can stand in a branch's name, and in an event's `agent`.
    pub name: String,
    pub task: String,
    pub files: Vec<String>,
    pub after: Vec<String>,
    state: ModuleState,
    /// The coder's last answer.
    pub summary: String,
    pub review: Review,
    /// How often findings have gone back to the coder.
    pub cycles: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Review {
    #[default]
    None,
    /// The reviewer's last report.
    Given(Value),
    Unreadable(String),
}

impl Record {
    pub fn phase(&self) -> TeamPhase {
        self.phase
    }

    pub fn move_to(&mut self, phase: TeamPhase) -> Result<(), Stop> {
        make_move(PHASE_MOVES, &mut self.phase, phase)
    }

    /// Makes the plan's modules the team's, or says what is wrong with it.
    pub fn adopt(&mut self, plan: Plan) -> Result<(), String> {
        let (mut taken, mut names) =
            (BTreeSet::from([SEARCHER, ARCHITECT, INTEGRATOR].map(String::from)), BTreeMap::new());
        let mut modules = Vec::new();
        for planned in plan.in_order()? {
            let name = free_name(&planned.name, &taken);
            taken.extend([name.clone(), reviewer_of(&name)]);
            modules.push(Module {
                name: name.clone(),
                task: planned.task.clone(),
                files: planned.files.clone(),
                after: planned.after.iter().filter_map(|earlier| names.get(earlier).cloned()).collect(),
                state: ModuleState::Waiting,
                ..Module::default()
            });
            names.insert(&planned.name, name);
        }
        (self.modules, self.plan) = (modules, plan.clone());
        Ok(())
    }

    pub fn module(&self, name: &str) -> Result<&Module, Stop> {
        self.modules.iter().find(|module| module.name == name).ok_or_else(|| missing(name))
    }

    pub fn module_mut(&mut self, name: &str) -> Result<&mut Module, Stop> {
        self.modules.iter_mut().find(|module| module.name == name).ok_or_else(|| missing(name))
    }

    pub fn member(&self, name: &str) -> Result<&Member, Stop> {
        self.members.get(name).ok_or_else(|| missing(name))
    }

    pub fn member_mut(&mut self, name: &str) -> Result<&mut Member, Stop> {
        self.members.get_mut(name).ok_or_else(|| missing(name))
    }

    /// Adds to what the member is told when it next works.
    pub fn post(&mut self, name: &str, text: &str) -> Result<(), Stop> {
        let unheard = &mut self.member_mut(name)?.unheard;
        *unheard = [unheard.as_str(), text].join("\n\n").trim_start().into();
        Ok(())
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter().filter(|module| !module.is_finished())
    }

    /// The unfinished modules that wait for no other.
    pub fn ready(&self) -> Vec<String> {
        self.unblocked().filter(|module| !module.is_finished()).map(|module| module.name.clone()).collect()
    }

    pub fn mergeable(&self) -> Vec<Module> {
        self.unblocked().filter(|module| module.state == ModuleState::Done).cloned().collect()
    }

    /// The modules below which all is finished.
    fn unblocked(&self) -> impl Iterator<Item = &Module> {
        let mut blocking = BTreeSet::new();
        self.modules.iter().filter(move |module| {
            let waits = module.after.iter().any(|earlier| blocking.contains(earlier));
            if waits || !module.is_finished() {
                blocking.insert(&module.name);
            }
            !waits
        })
    }

    /// The work that `name` builds on, directly or not, and that is not in the user's files yet. Earliest first.
    pub fn groundwork(&self, name: &str) -> Vec<String> {
        let (mut needed, mut found) = (BTreeSet::from([name]), Vec::new());
        for module in self.modules.iter().rev() {
            if needed.contains(module.name.as_str()) {
                needed.extend(module.after.iter().map(String::as_str));
                found.extend(
                    (module.state == ModuleState::Done && module.name != name).then(|| module.name.clone()),
                );
            }
        }
        found.reverse();
        found
    }

    /// Has the modules that could not be merged come after all that could, and so be redone on top of those.
    pub fn put_last(&mut self, merged: &[String]) {
        let is_in = |module: &Module| module.state == ModuleState::Applied || merged.contains(&module.name);
        self.modules.sort_by_key(|module| !is_in(module));
        for module in self.modules.iter_mut().filter(|module| module.state == ModuleState::Conflicted) {
            module.after.retain(|earlier| !merged.contains(earlier));
            module.after.extend_from_slice(merged);
        }
    }
}

impl Module {
    pub fn state(&self) -> ModuleState {
        self.state
    }

    pub fn move_to(&mut self, state: ModuleState) -> Result<(), Stop> {
        make_move(MODULE_MOVES, &mut self.state, state)
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.state, ModuleState::Done | ModuleState::Applied)
    }
}

impl Review {
    pub fn asks_for_changes(&self) -> bool {
        matches!(self, Self::Given(report) if report["status"] != "approved")
    }
}

pub fn reviewer_of(module: &str) -> String {
    format!("{module}-review")
}

fn make_move<S: Copy + PartialEq + std::fmt::Debug>(
    moves: &[(S, S)],
    state: &mut S,
    next: S,
) -> Result<(), Stop> {
    if !moves.contains(&(*state, next)) {
        return Err(Stop::new(
            StopReason::Internal,
            format!("the team cannot go from {state:?} to {next:?}"),
            "",
        ));
    }
    *state = next;
    Ok(())
}

fn free_name(planned: &str, taken: &BTreeSet<String>) -> String {
    let words: Vec<_> =
        planned.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let mut stem: String = words.join("-").to_lowercase().chars().take(MAX_NAME_CHARS).collect();
    if stem.is_empty() {
        stem = "module".into();
    }
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    let is_free = |name: &String| !taken.contains(name) && !taken.contains(&reviewer_of(name));
    std::iter::once(stem.clone()).chain(numbered).find(is_free).unwrap_or_default()
}

fn missing(name: &str) -> Stop {
    Stop::new(StopReason::Internal, format!("the team has no `{name}`"), "")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn planned(modules: &[(&str, &[&str])]) -> Record {
        let module = |(name, after): &(&str, &[&str])| json!({ "name": name, "task": "", "files": [], "after": after });
        let plan =
            json!({ "summary": "", "risks": [], "modules": modules.iter().map(module).collect::<Value>() });
        let mut record = Record::default();
        record.adopt(serde_json::from_value(plan).unwrap()).unwrap();
        record
    }

    fn names(record: &Record) -> Vec<&str> {
        record.modules.iter().map(|module| module.name.as_str()).collect()
    }

    fn set(record: &mut Record, name: &str, state: ModuleState) {
        record.module_mut(name).unwrap().state = state;
    }

    #[test]
    fn any_planned_name_becomes_a_distinct_one_that_git_takes() {
        let given = ["../A b.lock", "a-b-lock", "searcher", "x-review", "x", "", "登录"];
        let record = planned(&given.map(|name| (name, &[][..])));
        assert_eq!(
            names(&record),
            ["a-b-lock", "a-b-lock-2", "searcher-2", "x-review", "x-2", "module", "登录"]
        );
    }

    #[test]
    fn a_module_starts_on_all_the_finished_work_below_it() {
        let mut record = planned(&[("c", &["b"]), ("b", &["a"]), ("a", &[]), ("d", &[])]);
        assert_eq!(record.ready(), ["a", "d"]);
        ["a", "b", "d"].into_iter().for_each(|name| set(&mut record, name, ModuleState::Done));
        assert_eq!([record.ready(), record.groundwork("c")], [vec!["c"], vec!["a", "b"]]);
        set(&mut record, "a", ModuleState::Applied);
        assert_eq!(record.groundwork("c"), ["b"]);
    }

    #[test]
    fn a_conflicted_module_is_redone_on_what_was_merged_and_before_what_needs_it() {
        let mut record = planned(&[("a", &[]), ("b", &[]), ("c", &["b"]), ("d", &[]), ("e", &["c"])]);
        ["a", "c", "d"].into_iter().for_each(|name| set(&mut record, name, ModuleState::Done));
        set(&mut record, "b", ModuleState::Conflicted);
        record.put_last(&["a".into(), "d".into()]);
        assert_eq!(names(&record), ["a", "d", "b", "c", "e"]);
        assert_eq!([record.ready(), record.groundwork("b")], [vec!["b"], vec!["a", "d"]]);
    }

    #[test]
    fn a_move_that_the_table_lacks_is_refused_and_changes_nothing() {
        let mut record = planned(&[("a", &[])]);
        assert!(record.move_to(TeamPhase::Applying).is_err());
        assert!(record.modules[0].move_to(ModuleState::Done).is_err());
        assert_eq!((record.phase, record.modules[0].state), (TeamPhase::Unspecified, ModuleState::Waiting));
    }
}
