//! A plan's fields, and the order of its modules.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::Value;

use super::shapes::Others;

#[derive(Deserialize)]
pub struct Plan {
    summary: String,
    modules: Vec<Module>,
    risks: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Module {
    name: String,
    task: String,
    files: Vec<String>,
    after: Vec<String>,
    #[serde(flatten)]
    _others: Others,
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
        for risk in &self.risks {
            lines.push(format!("Risk: {}", risk.as_str().map_or_else(|| risk.to_string(), str::to_owned)));
        }
        Ok(lines)
    }

    /// Each module after those it waits for, and otherwise as given.
    fn in_order(&self) -> Result<Vec<&Module>, String> {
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
        for (index, Module { name, .. }) in self.modules.iter().enumerate() {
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
