//! The layers that ARCHITECTURE.md describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use gatewright_tests::root;
use syn::{Item, UseTree};

use crate::support::files;

/// The names that lead from a crate's root to a module, or to an item in one.
type ModulePath = Vec<String>;

fn crates(layer: &str) -> Vec<PathBuf> {
    fs::read_dir(root().join(layer))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|folder| folder.join("Cargo.toml").exists())
        .collect()
}

#[test]
fn the_runtime_does_not_depend_on_the_compiler() {
    for (runtime, compiler) in
        crates("runtime").iter().flat_map(|one| crates("compiler").into_iter().map(move |other| (one, other)))
    {
        let name = format!("gatewright-{}", compiler.file_name().unwrap().display());
        let manifest = fs::read_to_string(runtime.join("Cargo.toml")).unwrap();
        assert!(!manifest.contains(&name), "{} depends on {name}", runtime.display());
    }
}

/// What a `use` names, if it starts from `at`.
fn named(tree: &UseTree, at: &[String]) -> Vec<ModulePath> {
    let below = |name: &syn::Ident| match &*name.to_string() {
        "crate" => Vec::new(),
        "super" => at[..at.len() - 1].to_vec(),
        name => [at, &[name.to_owned()]].concat(),
    };
    match tree {
        UseTree::Path(path) => named(&path.tree, &below(&path.ident)),
        UseTree::Name(name) => vec![below(&name.ident)],
        UseTree::Rename(rename) => vec![below(&rename.ident)],
        UseTree::Glob(_) => vec![at.to_vec()],
        UseTree::Group(group) => group.items.iter().flat_map(|tree| named(tree, at)).collect(),
    }
}

/// Each module of a crate, with what it imports.
fn imports(source: &Path) -> BTreeMap<ModulePath, Vec<ModulePath>> {
    let module = |file: &PathBuf| {
        let stem = file.strip_prefix(source).unwrap().with_extension("");
        let names = stem.iter().map(|name| name.display().to_string());
        let path: Vec<_> = names.filter(|name| !["lib", "main", "mod"].contains(&&**name)).collect();
        let items = syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap().items;
        let uses = items.iter().filter_map(|item| if let Item::Use(own) = item { Some(own) } else { None });
        (path.clone(), uses.flat_map(|own| named(&own.tree, &path)).collect())
    };
    files(source).iter().filter(|file| file.extension().is_some_and(|end| end == "rs")).map(module).collect()
}

/// The modules that lie on a circle of siblings, or lead into one. A module stands for all that is below it.
fn circles(imports: &BTreeMap<ModulePath, Vec<ModulePath>>) -> BTreeSet<String> {
    let defined_at = |item: &ModulePath| {
        let reexports = imports.get(&item[..item.len().saturating_sub(1)]).into_iter().flatten();
        reexports.into_iter().find(|path| path.last() == item.last()).unwrap_or(item).clone()
    };
    let mut edges = BTreeSet::new();
    for (from, to) in imports.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, defined_at(to))))
    {
        let fork = from.iter().zip(&to).position(|(a, b)| a != b);
        let fork = fork.filter(|&fork| imports.contains_key(&to[..=fork]));
        edges.extend(fork.map(|fork| (from[..=fork].join("::"), to[..=fork].join("::"))));
    }
    loop {
        let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
        let count = edges.len();
        edges.retain(|(from, to)| imported.contains(from) && importers.contains(to));
        if edges.len() == count {
            return edges.iter().map(|(from, to)| format!("{from} -> {to}")).collect();
        }
    }
}

#[test]
fn no_modules_import_each_other() {
    let all = [crates("compiler"), crates("runtime")].concat();
    let found = all.iter().map(|own| (own, circles(&imports(&own.join("src")))));
    assert_eq!(Vec::from_iter(found.filter(|(_, circles)| !circles.is_empty())), []);

    let path = |text: &str| Vec::from_iter(text.split(' ').map(str::to_owned));
    let circular =
        [(vec![], vec![path("b B")]), (path("a"), vec![path("B")]), (path("b"), vec![path("a A")])];
    assert_eq!(circles(&circular.into()).len(), 2);
}
