//! Keeps the core's top-level modules in layers: each uses only those that lib.rs declares before it.
#![cfg(test)]

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use syn::{Item, UseTree, visit::Visit};

/// The first segment of every path that starts at the crate's root.
struct Uses {
    /// How many `super`s lead from the current module to the root.
    depth: usize,
    found: BTreeSet<String>,
}

impl Uses {
    fn note(&mut self, path: &[String]) {
        let supers = path.iter().take_while(|segment| *segment == "super").count();
        let from_the_root =
            if path[0] == "crate" { Some(1) } else { (supers == self.depth).then_some(supers) };
        self.found.extend(from_the_root.and_then(|at| path.get(at).cloned()));
    }

    fn note_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |segment: String| [prefix, &[segment]].concat();
        match tree {
            UseTree::Path(path) => self.note_tree(&with(path.ident.to_string()), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|it| self.note_tree(prefix, it)),
            UseTree::Name(name) => self.note(&with(name.ident.to_string())),
            UseTree::Rename(name) => self.note(&with(name.ident.to_string())),
            UseTree::Glob(_) => self.note(&with("*".into())),
        }
    }
}

impl Visit<'_> for Uses {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.note_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note(&Vec::from_iter(path.segments.iter().map(|it| it.ident.to_string())));
        syn::visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        self.depth += 1;
        syn::visit::visit_item_mod(self, module);
        self.depth -= 1;
    }
}

fn parse(file: &Path) -> syn::File {
    syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap()
}

/// The files of a module, each with its depth below the crate's root.
fn files(module: &Path, depth: usize) -> Vec<(PathBuf, usize)> {
    let Ok(entries) = fs::read_dir(module) else {
        return vec![(module.with_extension("rs"), depth)];
    };
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.flat_map(|path| files(&path, depth + usize::from(!path.ends_with("mod.rs")))).collect()
}

#[test]
fn no_module_uses_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let layers =
        Vec::from_iter(parse(&source.join("lib.rs")).items.iter().filter_map(|item| match item {
            Item::Mod(module) if module.content.is_none() => Some(module.ident.to_string()),
            _ => None,
        }));
    assert_eq!(layers.last().unwrap(), "engine");

    let mut upward = Vec::new();
    for (index, layer) in layers.iter().enumerate() {
        for (file, depth) in files(&source.join(layer), 1) {
            let mut uses = Uses { depth, found: BTreeSet::new() };
            uses.visit_file(&parse(&file));
            // A name that the root re-exports is refused too, since it would hide its layer.
            let refused = uses.found.iter().filter(|used| !layers[..=index].contains(used));
            upward.extend(refused.map(|used| format!("{} uses {used}", file.display())));
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
