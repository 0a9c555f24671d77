//! Follows paths through arguments, claims and results.

use super::{Datum, Item, Selection, Step};
use crate::json::{Json, Kind};
use crate::text;

/// How many layers of JSON inside strings `**` opens.
const EMBEDDED_LAYERS: usize = 2;

pub(crate) trait Takes {
    /// Whether the step takes `key`, and if so whether it is spelt as in the spec.
    fn takes(&self, key: &str) -> Option<bool>;
}

impl<S: AsRef<str>> Takes for Step<S> {
    fn takes(&self, key: &str) -> Option<bool> {
        match self {
            Self::Key(name) => text::same_without_case(name.as_ref(), key).then(|| name.as_ref() == key),
            Self::Glob(glob) => text::matches_glob(&text::lower(glob.as_ref()), &text::lower(key))
                .then(|| text::matches_glob(glob.as_ref(), key)),
            Self::Children | Self::Leaves | Self::Objects | Self::Names => Some(true),
        }
    }
}

impl<'a> Item<'a> {
    /// The values at the end of `paths`, pooled. A list stands for its members.
    pub fn select<S: AsRef<str>>(self, paths: &[impl AsRef<[Step<S>]>]) -> Selection<'a> {
        let mut items = Vec::new();
        for path in paths {
            self.follow(path.as_ref(), &mut |item| item.spread(&mut items));
        }
        Selection { items, arena: self.arena }
    }

    /// The values of the first of `paths` that has one. A server may take `0`, `false` or a blank for none, so those
    /// are tested and the next path is read too.
    pub fn first<S: AsRef<str>>(self, paths: &[impl AsRef<[Step<S>]>]) -> Selection<'a> {
        let mut items = Vec::new();
        for path in paths {
            let own = self.select(&[path]).items;
            let is_full = |item: &Item| {
                item.is_exact
                    && item.datum.text().is_some_and(|text| !["", "0", "false"].contains(&text.trim()))
            };
            let is_last = own.iter().any(is_full);
            items.extend(
                own.into_iter().filter(|item| !matches!(item.datum, Datum::Nothing | Datum::Text(""))),
            );
            if is_last {
                break;
            }
        }
        Selection { items, arena: self.arena }
    }

    /// What `each` goes through: the members of each list at `paths`, and any other value itself.
    pub fn members<S: AsRef<str>>(self, paths: &[impl AsRef<[Step<S>]>]) -> Selection<'a> {
        let mut items = Vec::new();
        for path in paths {
            self.follow(path.as_ref(), &mut |item| match item.container() {
                Some(list) if list.kind() == Kind::Array => {
                    items.extend(list.items().map(|member| item.with_json(member)));
                    items.extend(item.lacking().filter(|_| list.items().next().is_none()));
                }
                _ if matches!(item.datum, Datum::Nothing) => {}
                _ if item.is_beyond_reading() => items.push(item.with(Datum::Unreadable)),
                _ => items.push(item),
            });
        }
        Selection { items, arena: self.arena }
    }

    /// The object or array that the value is, or that it holds as text.
    fn container(self) -> Option<Json<'a>> {
        match self.datum {
            Datum::Container(json) => Some(json),
            Datum::Text(text) => Json::embedded(text, self.arena),
            _ => None,
        }
    }

    fn is_beyond_reading(self) -> bool {
        matches!(self.datum, Datum::Text(text) if Json::is_beyond_reading(text, self.arena))
    }

    /// Absence counts only below a wildcard, where a member could otherwise dodge a `require`.
    fn lacking(self) -> Option<Self> {
        self.is_member.then(|| self.with(Datum::Lacking))
    }

    fn child(self, key: Option<&str>, value: Json<'a>) -> Self {
        let key = key.map_or(self.key, |key| self.arena.alloc_str(key));
        Self { key, ..self.with_json(value) }
    }

    fn follow<S: AsRef<str>>(self, path: &[Step<S>], found: &mut dyn FnMut(Self)) {
        let Some((step, rest)) = path.split_first() else { return found(self) };
        let mut next = |item: Self| item.follow(rest, found);
        let is_taken = match (step, self.datum) {
            (_, Datum::Lacking | Datum::Unreadable) => return next(self),
            (_, Datum::Nothing) => false,
            (Step::Leaves, _) => {
                return self.descend(EMBEDDED_LAYERS, &mut |item| {
                    if item.datum.is_scalar() || matches!(item.datum, Datum::Unreadable) {
                        next(item)
                    }
                });
            }
            _ => match self.container() {
                Some(container) => self.step_into(container, step, &mut next),
                None => return next(self.with(Datum::Unreadable)),
            },
        };
        if !is_taken && let Some(lacking) = self.lacking() {
            next(lacking);
        }
    }

    /// Passes on what `step` takes from `container`, and returns whether that satisfies a `require`.
    fn step_into<S: AsRef<str>>(
        self,
        container: Json<'a>,
        step: &Step<S>,
        next: &mut dyn FnMut(Self),
    ) -> bool {
        let mut is_taken = false;
        match (step, container.kind()) {
            (Step::Objects, _) => {
                is_taken = true;
                let start = Self { is_member: false, ..self.with(Datum::Container(container)) };
                start.descend(EMBEDDED_LAYERS, &mut |item| match item.datum {
                    Datum::Container(json) if json.kind() == Kind::Object => next(item),
                    Datum::Unreadable => next(item),
                    _ => {}
                });
            }
            (Step::Children, Kind::Array) => {
                for member in container.items() {
                    is_taken = true;
                    next(Self { is_member: true, ..self.with_json(member) });
                }
            }
            (_, Kind::Array) => {
                is_taken = true;
                next(self.with(Datum::Unreadable));
            }
            (Step::Names, _) => {
                is_taken = true;
                for (key, _) in container.members() {
                    next(Self { key: "", ..self.with(Datum::Text(self.arena.alloc_str(&key))) });
                }
            }
            _ => {
                let keeps_null = matches!(step, Step::Children);
                let is_member = self.is_member || !matches!(step, Step::Key(_));
                for (key, value) in container.members_where(|key| step.takes(key).is_some()) {
                    if keeps_null || value.kind() != Kind::Null {
                        let is_exact = step.takes(&key) == Some(true);
                        is_taken |= is_exact;
                        next(Self {
                            is_exact: is_exact && self.is_exact,
                            is_member,
                            ..self.child(Some(&key), value)
                        });
                    }
                }
            }
        }
        is_taken
    }

    /// Visits the value and all below it, and the JSON that strings hold. JSON that is left unopened is unreadable.
    fn descend(self, layers: usize, visit: &mut dyn FnMut(Self)) {
        visit(self);
        match self.datum {
            Datum::Container(json) => {
                json.items().for_each(|member| self.child(None, member).descend(layers, visit));
                for (key, value) in json.members() {
                    self.child(Some(&key), value).descend(layers, visit);
                }
            }
            Datum::Text(_) => match self.container() {
                Some(json) if layers > 0 => self.with(Datum::Container(json)).descend(layers - 1, visit),
                Some(_) => visit(self.with(Datum::Unreadable)),
                None if self.is_beyond_reading() => visit(self.with(Datum::Unreadable)),
                None => {}
            },
            _ => {}
        }
    }

    /// Adds the values that the end of a path stands for.
    fn spread(self, items: &mut Vec<Self>) {
        match self.datum {
            Datum::Container(list) if list.kind() == Kind::Array => {
                items.extend(list.items().map(|member| self.with_json(member)));
                if list.items().next().is_none() {
                    items.push(self.lacking().unwrap_or(self.with(Datum::Nothing)));
                }
            }
            _ if self.is_beyond_reading() => items.push(self.with(Datum::Unreadable)),
            // Some servers parse a list that arrives as text, so its members are tested too.
            Datum::Text(text) if text.trim_ascii_start().starts_with('[') => {
                items.push(self);
                let mut pending = Vec::from_iter(self.container());
                while let Some(member) = pending.pop() {
                    pending.extend(member.items());
                    items.extend(Some(self.with_json(member)).filter(|item| item.datum.is_scalar()));
                }
            }
            _ => items.push(self),
        }
    }
}
