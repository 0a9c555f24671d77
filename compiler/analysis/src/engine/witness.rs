//! Turns a solution into a gateway's input. The result is a proposal, which the interpreter must confirm.

use gatewright_eval::interpreter::Scalar;
use gatewright_policy::{Comparison, Conversion, Path, Root, Select, Site, Source, Step, Test};
use indexmap::IndexMap;

use super::atom::{Atom, Collection, CollectionId, Fact, Gap, Store, ValueTest};
use super::tree::{Clash, Tree};
use super::world::World;
use super::{caller, samples, state};

/// The longest list that is made for a count.
const MAX_COUNT: usize = 200_000;
/// JSON in a string that no path can read.
const UNREADABLE: &str = "[NaN]";

/// A call, in the parts that paths start from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Draft {
    pub arguments: Tree,
    claims: Option<Tree>,
    /// The JSON of each block of the response.
    pub results: Vec<Tree>,
    /// The blocks that are not JSON.
    pub prose: Vec<Tree>,
    pub structured: Option<Tree>,
    /// For a formula about the member of a `filter`, that member.
    pub member: Option<Tree>,
    context: Tree,
    has_state: bool,
    facts: Vec<Fact>,
    is_prompt: bool,
    has_failed: bool,
    names: Vec<String>,
    /// For the values of paths that overlap.
    clash: Clash,
}

impl Draft {
    pub(super) fn of(store: &Store, world: &World, clash: Clash) -> Self {
        let (context, has_state) = state::context(store, &world.literals, world.now);
        let mut draft = Self {
            context,
            has_state,
            arguments: Tree::empty(),
            claims: None,
            results: Vec::new(),
            prose: Vec::new(),
            structured: None,
            member: None,
            facts: Vec::new(),
            is_prompt: false,
            has_failed: false,
            names: Vec::new(),
            clash,
        };
        draft.member = draft.fill(store, world);
        let mut claims = IndexMap::<_, Vec<_>>::new();
        for (literal, atom) in store.atoms(&world.literals) {
            match (atom, literal.is_positive()) {
                (Atom::Groups(claim, test), holds) => claims.entry(claim).or_default().push((test, holds)),
                (Atom::Call(Fact::Tool), false) => draft.is_prompt = true,
                (Atom::Call(Fact::Holds(pattern)), true) => {
                    let text = samples::matching(&pattern.node(), &mut fastrand::Rng::with_seed(0));
                    draft.arguments.merge(Tree::object([("text", Tree::text(&text))]), Clash::Pool);
                }
                (Atom::Call(Fact::UnreadableResults(_)), true) => draft.prose = vec![Tree::text("x")],
                (Atom::Call(Fact::Refuses(rewrites)), true) => {
                    if let Some(Site::Args(path)) = rewrites.last().map(|rewrite| &rewrite.edit.site) {
                        draft.arguments.merge(
                            Tree::Raw("true".to_owned()).at(&path[..path.len().min(1)]),
                            Clash::Replace,
                        );
                    }
                }
                (Atom::Call(fact), true) => draft.facts.push(fact.clone()),
                _ => {}
            }
        }
        for (claim, tests) in claims {
            let path = Vec::from_iter(claim.iter().cloned().map(Step::Key));
            caller::claim(&tests)
                .into_iter()
                .for_each(|value| add(&mut draft.claims, value.at(&path), clash));
        }
        let places =
            (0..world.names.len()).filter(|&place| place == 0 || draft.facts.contains(&Fact::HasName(place)));
        draft.names =
            places.map(|place| world.names[place].clone().unwrap_or_else(|| "x".to_owned())).collect();
        draft
    }

    /// Adds the world's items to the call, and returns the member that the world describes, if any.
    fn fill(&mut self, store: &Store, world: &World) -> Option<Tree> {
        let mut member = None;
        let mut lists = IndexMap::<(CollectionId, Path), Vec<Tree>>::new();
        let mut others = Vec::new();
        for (id, item) in &world.items {
            let (select, value) = match store.collection(*id) {
                Collection::Values(select) => (select, value(store, item)),
                Collection::Members(select) => (select, self.fill(store, item).unwrap_or_else(Tree::empty)),
                Collection::Converted(_) | Collection::Total { .. } => continue,
            };
            compared(store, item, &mut others);
            lists.entry((*id, spelt_path(store, select, item))).or_default().push(value);
        }
        for (id, total) in &world.items {
            if let Collection::Total { select, conversions, has_values: true } = store.collection(*id) {
                let is_counted = |id: &CollectionId| matches!(store.collection(*id), Collection::Values(own) if own.root == select.root && own.paths.iter().all(|path| select.paths.contains(path)));
                let mut counted: Vec<_> = lists
                    .iter_mut()
                    .filter(|((id, _), _)| is_counted(id))
                    .map(|(_, values)| values)
                    .collect();
                let elsewhere = counted.iter().skip(1).map(|values| values.len()).sum();
                counted
                    .first_mut()
                    .into_iter()
                    .for_each(|values| reach_total(values, conversions, &total.value, elsewhere));
            }
        }
        for ((id, path), values) in lists {
            let (Collection::Values(select) | Collection::Members(select)) = store.collection(id) else {
                continue;
            };
            match select.root {
                Root::Results => {
                    values.into_iter().enumerate().for_each(|(index, value)| self.add_result(index, value))
                }
                Root::Texts => self.prose.extend(values.into_iter().flat_map(Tree::leaves)),
                root => self.place(root, Tree::pooled(values).at(&path), &mut member),
            }
        }
        for (literal, atom) in store.atoms(&world.literals) {
            if let (Atom::Has(id, gap), true) = (atom, literal.is_positive())
                && let Collection::Values(select)
                | Collection::Members(select)
                | Collection::Total { select, .. } = store.collection(*id)
            {
                self.add_gap(select, gap, &mut member);
            }
        }
        for (source, value) in others {
            self.place(
                source.select.root,
                value.at(source.select.paths.first().map_or(&[], |path| path)),
                &mut member,
            );
        }
        member
    }

    fn add_result(&mut self, index: usize, value: Tree) {
        // A bare string or number is prose.
        let value = if matches!(value, Tree::Raw(_)) { Tree::List(vec![value]) } else { value };
        match self.results.get_mut(index) {
            Some(result) => result.merge(value, self.clash),
            None => self.results.push(value),
        }
    }

    fn add_gap(&mut self, select: &Select, gap: &Gap, member: &mut Option<Tree>) {
        let path = select.paths.first().map_or(&[][..], |path| path);
        let value = match gap {
            Gap::Unreadable if matches!(select.root, Root::Results | Root::Texts) => {
                return self.prose.push(Tree::text(r#"{"x":"#));
            }
            Gap::Unreadable => Tree::text(UNREADABLE).at(path.strip_suffix(&[Step::Names]).unwrap_or(path)),
            Gap::Nothing | Gap::ExactNothing => Tree::List(Vec::new()).at(path),
            Gap::Lacking(_) => {
                let wildcard =
                    path.iter().position(|step| matches!(step, Step::Children | Step::Glob(_))).unwrap_or(0);
                let member = if wildcard + 1 < path.len() {
                    Tree::Raw("null".to_owned())
                } else {
                    Tree::List(Vec::new())
                };
                Tree::List(vec![member]).at(&path[..path.len().min(wildcard + 1)])
            }
        };
        self.place(select.root, value, member);
    }

    fn place(&mut self, root: Root, value: Tree, member: &mut Option<Tree>) {
        match root {
            Root::Args => self.arguments.merge(value, self.clash),
            Root::Claims => add(&mut self.claims, value, self.clash),
            Root::Member => add(member, value, self.clash),
            Root::Results | Root::Texts => self.add_result(0, value),
            Root::Failure => self.has_failed = true,
        }
    }

    /// Gives an edit something to copy, unless the call has a value there already.
    pub fn supply(&mut self, source: &Source) {
        let value = Tree::from(&before(source, Scalar::Text("x".to_owned())));
        let clash = std::mem::replace(&mut self.clash, Clash::Keep);
        self.place(
            source.select.root,
            value.at(source.select.paths.first().map_or(&[], |path| path)),
            &mut None,
        );
        self.clash = clash;
    }

    /// The gateway's input.
    pub fn input(&self) -> String {
        let has = |fact| self.facts.contains(&fact);
        let is_response = has(Fact::Response);
        let hook = match (self.is_prompt, is_response) {
            (false, false) => "tool_pre_invoke",
            (false, true) => "tool_post_invoke",
            (true, false) => "prompt_pre_fetch",
            (true, true) => "prompt_post_fetch",
        };
        let mut input = Tree::object([("action", Tree::text(hook))]);
        let mut add = |path: &[&str], value: Tree| {
            input.merge(
                value.at(&Vec::from_iter(path.iter().map(|key| Step::Key((*key).to_owned())))),
                Clash::Replace,
            );
        };
        let is_undirected = has(Fact::Undirected) && !is_response;
        if is_undirected {
            add(&["mode"], Tree::text("output"));
        }
        for (field, name) in ["resource", "payload", "tool_metadata"]
            .into_iter()
            .zip(&self.names)
            .filter(|_| !has(Fact::Unnamed))
        {
            add(&[field, "name"], Tree::text(name));
        }
        if self.has_state {
            add(&["subject", "sub"], Tree::text("user-1"));
        }
        self.claims.iter().for_each(|claims| add(&["subject", "claims"], claims.clone()));
        if has(Fact::UnreadableArguments) {
            add(&["payload", "args"], Tree::text("x"));
        } else if self.arguments != Tree::empty() {
            add(&["payload", "args"], self.arguments.clone());
        }
        if is_response || is_undirected {
            let blocks = self
                .results
                .iter()
                .map(|result| Tree::text(&result.to_string()))
                .chain(self.prose.iter().cloned());
            add(&["payload", "text"], Tree::List(blocks.collect()));
            self.structured
                .iter()
                .for_each(|content| add(&["payload", "structuredContent"], content.clone()));
        }
        if self.has_failed {
            add(&["payload", "isError"], Tree::Raw("true".to_owned()));
        }
        if self.context != Tree::empty() {
            add(&["context"], self.context.clone());
        }
        input.to_string()
    }
}

fn add(tree: &mut Option<Tree>, value: Tree, clash: Clash) {
    match tree {
        Some(tree) => tree.merge(value, clash),
        None => *tree = Some(value),
    }
}

fn value(store: &Store, item: &World) -> Tree {
    let product = item.items.iter().find_map(|(id, product)| match store.collection(*id) {
        Collection::Converted(Conversion::Product(fields)) => Some(factors(fields, &product.value)),
        _ => None,
    });
    product.unwrap_or_else(|| Tree::from(&item.value))
}

fn factors([first, second]: &[String; 2], product: &Scalar) -> Tree {
    Tree::object([(&**first, Tree::from(product)), (&**second, Tree::Raw("1".to_owned()))])
}

/// Changes `values` so that the last of `conversions` gives `total`, with so many values at other paths.
fn reach_total(values: &mut Vec<Tree>, conversions: &[Conversion], total: &Scalar, elsewhere: usize) {
    match conversions {
        [.., Conversion::Count] => {
            let count = total
                .text()
                .and_then(|count| count.parse::<usize>().ok())
                .unwrap_or(1)
                .saturating_sub(elsewhere);
            let last = values.last().cloned().unwrap_or_else(|| Tree::text("x"));
            values.resize(if count <= MAX_COUNT { count.max(1) } else { 1 }, last);
        }
        [.., Conversion::Product(fields), _] => *values = vec![factors(fields, total)],
        _ => *values = vec![Tree::from(total)],
    }
}

/// Collects a value for each claim or argument that the item is compared with.
fn compared<'s>(store: &'s Store, item: &World, others: &mut Vec<(&'s Source, Tree)>) {
    for (literal, atom) in store.atoms(&item.literals) {
        if let Atom::Value(ValueTest::Passes { test: Test::Against(comparison, source), .. }) = atom {
            let step = match (comparison, literal.is_positive()) {
                (Comparison::Below, true) | (Comparison::AtLeast, false) => 1,
                (Comparison::AtMost, false) => -1,
                _ => 0,
            };
            let number = item
                .value
                .text()
                .and_then(samples::whole_part)
                .map(|whole| Scalar::Number(whole.saturating_add(step).to_string()));
            let other = match comparison {
                Comparison::Below | Comparison::AtLeast | Comparison::AtMost => {
                    number.unwrap_or(Scalar::Other)
                }
                _ if literal.is_positive() => item.value.clone(),
                _ => Scalar::Text("other".to_owned()),
            };
            others.push((source, Tree::from(&before(source, other))));
        }
    }
    let converted =
        item.items.iter().filter(|(id, _)| matches!(store.collection(*id), Collection::Converted(_)));
    converted.for_each(|(_, result)| compared(store, result, others));
}

/// A value that the source's conversions may turn into `result`.
fn before(source: &Source, result: Scalar) -> Scalar {
    let undo = |value: Scalar, conversion| {
        samples::sources_of(conversion, &value).into_iter().next().unwrap_or(value)
    };
    source.conversions.iter().rev().fold(result, undo)
}

/// The path to the item, in the case that its literals ask for.
fn spelt_path(store: &Store, select: &Select, item: &World) -> Path {
    let spellings = store.atoms(&item.literals).filter_map(|(literal, atom)| match atom {
        Atom::Value(ValueTest::Exact(paths)) => Some((literal.is_positive(), paths.first()?.clone())),
        _ => None,
    });
    match spellings.max_by_key(|(is_exact, _)| *is_exact) {
        Some((true, path)) => path,
        Some((false, path)) => in_other_case(path),
        None => select.paths.first().cloned().unwrap_or_default(),
    }
}

fn in_other_case(mut path: Path) -> Path {
    if let Some(Step::Key(key) | Step::Glob(key)) =
        path.iter_mut().rfind(|step| matches!(step, Step::Key(_) | Step::Glob(_)))
    {
        *key = if *key == key.to_ascii_uppercase() {
            key.to_ascii_lowercase()
        } else {
            key.to_ascii_uppercase()
        };
    }
    path
}
