//! Which top-level modules of a crate name which others.
//!
//! `syn` gives the modules and the root's items. Paths are then sought among plain tokens, so that
//! those in macros and attributes count like any other. A method call names no module.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, ItemMod, LitStr, Type, UseTree};

/// From a module to each one that it depends on, with a file and a name that show it. An item of
/// the crate's root stands for itself, as if it were a module.
pub type Graph = BTreeMap<String, BTreeMap<String, (PathBuf, String)>>;

type Read<'a> = &'a dyn Fn(&Path) -> Result<String>;

/// Stands for every name in the root, after `use crate::*` or `use crate as`.
const EVERYTHING: &str = "*";

pub fn graph(root: &Path, read: Read<'_>) -> Result<Graph> {
    let mut survey = Survey {
        read,
        homes: BTreeMap::new(),
        uses: Vec::new(),
    };
    survey.root(root)?;
    let mut graph = Graph::new();
    for Use { user, file, name } in survey.uses {
        let homes = survey.homes.iter();
        for (_, home) in homes.filter(|(known, _)| **known == name || name == EVERYTHING) {
            if *home != user {
                let arrows = graph.entry(user.clone()).or_default();
                let evidence = (file.clone(), name.clone());
                arrows.entry(home.clone()).or_insert(evidence);
            }
        }
    }
    Ok(graph)
}

struct Survey<'a> {
    read: Read<'a>,
    /// For each name in the crate's root, the module that it comes from.
    homes: BTreeMap<String, String>,
    uses: Vec<Use>,
}

/// A module's use of a name in the crate's root.
struct Use {
    user: String,
    file: PathBuf,
    name: String,
}

impl Survey<'_> {
    fn root(&mut self, file: &Path) -> Result<()> {
        let directory = file.parent().context("a crate needs a directory")?;
        let items = parse(file, &(self.read)(file)?)?;
        let mut members = BTreeMap::new();
        for item in &items {
            if let Item::Mod(module) = item {
                let name = module.ident.to_string();
                members.insert(
                    name.clone(),
                    self.module(&name, module, 1, file, directory)?,
                );
                self.homes.insert(name.clone(), name);
            }
        }
        for item in &items {
            match item {
                Item::Mod(_) => {}
                Item::Use(import) => self.import(&import.tree, None, &members),
                _ => {
                    let Some(name) = name_of(item) else { continue };
                    let mut names = BTreeSet::new();
                    first_segments(item.to_token_stream(), &members, &mut names);
                    root_names(item.to_token_stream(), 0, &mut names);
                    self.note(&name, file, names);
                    self.homes.entry(name.clone()).or_insert(name);
                }
            }
        }
        Ok(())
    }

    /// Notes what a module of `top`, declared in `file`, uses. Returns the names that it defines.
    fn module(
        &mut self,
        top: &str,
        module: &ItemMod,
        depth: usize,
        file: &Path,
        parent: &Path,
    ) -> Result<Vec<String>> {
        let directory = parent.join(module.ident.to_string());
        let (file, items) = match &module.content {
            Some((_, items)) => (file.to_owned(), items.clone()),
            None => {
                let read = |file: PathBuf| (self.read)(&file).map(|text| (file, text));
                let (file, text) = match stated_path(module) {
                    Some(path) => read(file.with_file_name(path))?,
                    None => read(directory.join("mod.rs"))
                        .or_else(|_| read(directory.with_extension("rs")))?,
                };
                let items = parse(&file, &text)?;
                (file, items)
            }
        };
        let mut names = BTreeSet::new();
        for item in &items {
            match item {
                Item::Mod(inner) => drop(self.module(top, inner, depth + 1, &file, &directory)?),
                _ => root_names(item.to_token_stream(), depth, &mut names),
            }
        }
        self.note(top, &file, names);
        Ok(items.iter().filter_map(name_of).collect())
    }

    /// Learns the homes of what the root imports from its own modules.
    fn import(&mut self, tree: &UseTree, home: Option<&str>, members: &Members) {
        let names = match tree {
            UseTree::Group(group) => {
                let trees = group.items.iter();
                return trees.for_each(|tree| self.import(tree, home, members));
            }
            UseTree::Path(path) => {
                let segment = path.ident.to_string();
                let first = Some(&*segment).filter(|name| !matches!(*name, "crate" | "self"));
                return self.import(&path.tree, home.or(first), members);
            }
            UseTree::Name(name) => vec![name.ident.to_string()],
            UseTree::Rename(rename) => vec![rename.rename.to_string()],
            UseTree::Glob(_) => home
                .and_then(|home| members.get(home).cloned())
                .unwrap_or_default(),
        };
        if let Some(home) = home.filter(|home| members.contains_key(*home)) {
            for name in names {
                self.homes.entry(name).or_insert_with(|| home.to_owned());
            }
        }
    }

    fn note(&mut self, user: &str, file: &Path, names: BTreeSet<String>) {
        self.uses.extend(names.into_iter().map(|name| Use {
            user: user.to_owned(),
            file: file.to_owned(),
            name,
        }));
    }
}

/// The names that each top-level module defines.
type Members = BTreeMap<String, Vec<String>>;

fn parse(file: &Path, text: &str) -> Result<Vec<Item>> {
    let syntax = syn::parse_file(text);
    let syntax = syntax.with_context(|| format!("cannot parse {}", file.display()))?;
    Ok(syntax.items)
}

/// The value of `#[path = "..."]`.
fn stated_path(module: &ItemMod) -> Option<String> {
    let mut attributes = module.attrs.iter();
    let attribute = attributes.find(|attribute| attribute.path().is_ident("path"))?;
    let value = &attribute.meta.require_name_value().ok()?.value;
    let path: LitStr = syn::parse2(value.to_token_stream()).ok()?;
    Some(path.value())
}

/// An `impl` goes by the name of its type.
fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        Item::Union(item) => &item.ident,
        Item::Impl(item) => match &*item.self_ty {
            Type::Path(own) => own.path.segments.first().map(|segment| &segment.ident)?,
            _ => return None,
        },
        _ => return None,
    };
    Some(name.to_string())
}

/// Gathers the words with which code in the root itself may name something there. A module's name
/// counts only where a path goes on from it, since it may be a variable's too.
fn first_segments(tokens: TokenStream, modules: &Members, names: &mut BTreeSet<String>) {
    let tokens = Vec::from_iter(tokens);
    for (index, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => first_segments(group.stream(), modules, names),
            TokenTree::Ident(word) => {
                let word = word.to_string();
                let is_later = index >= 2 && after_separator(&tokens[index - 2..]).is_some();
                let goes_on = after_separator(&tokens[index + 1..]).is_some();
                if !is_later && (goes_on || !modules.contains_key(&word)) {
                    names.insert(word);
                }
            }
            _ => {}
        }
    }
}

/// Gathers the names in the crate's root that paths reach from a module `depth` levels below it.
fn root_names(tokens: TokenStream, depth: usize, names: &mut BTreeSet<String>) {
    let tokens = Vec::from_iter(tokens);
    let mut opens_module = false;
    for (index, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => {
                let is_module = opens_module && group.delimiter() == Delimiter::Brace;
                root_names(group.stream(), depth + usize::from(is_module), names);
                opens_module = false;
            }
            TokenTree::Ident(word) if word == "mod" => opens_module = true,
            TokenTree::Ident(word) if word == "crate" || word == "super" => {
                follow(&tokens[index..], depth, names);
            }
            TokenTree::Punct(mark) if mark.as_char() == ';' => opens_module = false,
            _ => {}
        }
    }
}

/// Follows the path that begins `tokens`, from a module at `depth`, for as long as it climbs.
fn follow(tokens: &[TokenTree], depth: usize, names: &mut BTreeSet<String>) {
    let Some((first, rest)) = tokens.split_first() else {
        return;
    };
    if let TokenTree::Group(group) = first {
        let tokens = Vec::from_iter(group.stream());
        let paths = tokens.split(|token| is_mark(token, ','));
        return paths.for_each(|path| follow(path, depth, names));
    }
    let depth = match first.to_string().as_str() {
        "crate" => 0,
        "super" => depth.saturating_sub(1),
        "self" => depth,
        name => return names.extend((depth == 0).then(|| name.to_owned())),
    };
    match (after_separator(rest), rest.first()) {
        (Some(path), _) => follow(path, depth, names),
        (None, Some(TokenTree::Ident(word))) if word == "as" && depth == 0 => {
            names.insert(EVERYTHING.to_owned());
        }
        _ => {}
    }
}

/// What follows, if `tokens` begin with `::`.
fn after_separator(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    let (separator, rest) = tokens.split_at_checked(2)?;
    let is_separator = separator.iter().all(|token| is_mark(token, ':'));
    is_separator.then_some(rest)
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}
