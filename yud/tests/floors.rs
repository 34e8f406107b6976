//! Keeps the daemon's imports to the floors in `docs/architecture.md`, and that map complete.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

const MAP: &str = include_str!("../../docs/architecture.md");

#[test]
fn imports_go_down_or_sideways_and_never_in_a_cycle() {
    let (row, quoted) = (Regex::new(r"(?m)^\| (\d) \|([^|]+)").unwrap(), Regex::new(r"`(\w+)").unwrap());
    let mut floors = BTreeMap::new();
    for (_, [floor, modules]) in row.captures_iter(MAP).map(|row| row.extract()) {
        floors.extend(quoted.captures_iter(modules).map(|module| (module[1].to_owned(), floor)));
    }

    let (source, path) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Regex::new(r"crate::(\w+|\{[^;]+)").unwrap());
    let mut imports = BTreeMap::<String, BTreeSet<&str>>::new();
    for file in ignore::Walk::new(&source).map(|entry| entry.unwrap().into_path()) {
        if file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let top = Path::new(file.strip_prefix(&source).unwrap().iter().next().unwrap());
        let (module, text) =
            (top.file_stem().unwrap().to_str().unwrap(), std::fs::read_to_string(&file).unwrap());
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let floor = floors.get(module).unwrap_or_else(|| panic!("`{module}` is not on the map"));
        assert!(module == "rpc" || !text.contains("tonic::"), "{} uses tonic", file.display());
        let used = imports.entry(module.into()).or_default();
        for words in path.captures_iter(&text) {
            let names = words[1].split(|character: char| !character.is_alphanumeric() && character != '_');
            for (other, its_floor) in
                names.filter(|name| *name != module).filter_map(|name| floors.get_key_value(name))
            {
                assert!(its_floor <= floor, "{} imports `{other}` from a higher floor", file.display());
                used.insert(other);
            }
        }
    }
    assert_eq!(Vec::from_iter(imports.keys()), Vec::from_iter(floors.keys()));

    while let Some(leaf) =
        imports.iter().find(|(_, used)| used.iter().all(|other| !imports.contains_key(*other)))
    {
        imports.remove(&leaf.0.clone());
    }
    assert!(imports.is_empty(), "there is a cycle among {imports:?}");
}
