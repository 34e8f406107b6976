//! A plan's fields, and the order of its modules.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shapes::Others;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Plan {
    pub summary: String,
    pub modules: Vec<PlannedModule>,
    pub risks: Vec<Value>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(expecting = "an object")]
pub struct PlannedModule {
    pub name: String,
    pub task: String,
    pub files: Vec<String>,
    pub after: Vec<String>,
    #[serde(flatten, skip_serializing)]
    pub _others: Others,
}

impl Plan {
    pub fn lines(self) -> Result<Vec<String>, String> {
        let mut lines = vec![self.summary.clone()];
        for (step, module) in (1..).zip(self.in_order()?) {
            lines.push(format!("{step}. {}: {}", module.name, module.task));
            for (label, names) in [("Files", &module.files), ("After", &module.after)] {
                if !names.is_empty() {
                    lines.push(format!("   {label}: {}", names.join(", ")));
                }
            }
        }
        lines.extend(self.risks().map(|risk| format!("Risk: {risk}")));
        Ok(lines)
    }

    pub fn risks(&self) -> impl Iterator<Item = String> {
        self.risks.iter().map(|risk| risk.as_str().map_or_else(|| risk.to_string(), str::to_owned))
    }

    /// Each module after those it waits for, and otherwise as given.
    pub fn in_order(&self) -> Result<Vec<&PlannedModule>, String> {
        let followers = self.followers()?;
        let mut waits: Vec<_> = self.modules.iter().map(|module| module.after.len()).collect();
        let mut ready: BTreeSet<_> = (0..waits.len()).filter(|index| waits[*index] == 0).collect();
        let mut order = Vec::new();
        while let Some(index) = ready.pop_first() {
            order.push(&self.modules[index]);
            for &follower in &followers[index] {
                waits[follower] -= 1;
                if waits[follower] == 0 {
                    ready.insert(follower);
                }
            }
        }
        let stuck = self.modules.iter().zip(waits).filter(|(_, waits)| *waits > 0);
        let stuck: Vec<_> = stuck.map(|(module, _)| &module.name).collect();
        if stuck.is_empty() {
            Ok(order)
        } else {
            Err(format!("`modules`: `after` is circular, so {stuck:?} can never start"))
        }
    }

    /// For each module, those that wait for it.
    fn followers(&self) -> Result<Vec<Vec<usize>>, String> {
        let mut indices = HashMap::new();
        for (index, PlannedModule { name, .. }) in self.modules.iter().enumerate() {
            if indices.insert(name, index).is_some() {
                return Err(format!(
                    "`modules[{index}].name`: {name:?} is taken, expected a name of its own"
                ));
            }
        }
        let mut followers = vec![Vec::new(); self.modules.len()];
        for (index, module) in self.modules.iter().enumerate() {
            for name in &module.after {
                let earlier = indices.get(name).ok_or_else(|| {
                    let names: Vec<_> = self.modules.iter().map(|module| &module.name).collect();
                    format!("`modules[{index}].after`: unknown module {name:?}, expected one of {names:?}")
                })?;
                followers[*earlier].push(index);
            }
        }
        Ok(followers)
    }
}
