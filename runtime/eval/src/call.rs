//! What a gateway's input says about a call: its direction, tool, caller and payload.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use bumpalo::Bump;
use gatewright_policy::{Direction, Identity, Millis, Schedule};

use crate::edit::{Outcome, rewrite_members};
use crate::json::{Json, Kind};
use crate::response::Response;
use crate::value::convert::WORD_SEPARATORS;
use crate::value::{Datum, Item, Operands, Selection, Split, Step, pieces};
use crate::{Context, Pattern, text, time};

const UNNAMED_TOOL: &str = "(unnamed tool)";

/// One gateway input.
pub struct Call<'a> {
    pub(crate) input: Json<'a>,
    pub(crate) is_object: bool,
    hooks: Hooks,
    names: [Option<Json<'a>>; 3],
    resource: Option<Json<'a>>,
    pub(crate) subject: Option<Json<'a>>,
    pub(crate) payload: Option<Json<'a>>,
    arena: Bump,
    answers: RefCell<BTreeMap<usize, bool>>,
    operands: RefCell<BTreeMap<usize, Rc<Operands>>>,
    pub(crate) context: Context,
    now: OnceCell<Millis>,
}

/// What `action`, `kind` and `mode` say, taken together.
#[derive(Default)]
struct Hooks {
    ingress: bool,
    egress: bool,
    tool: bool,
    prompt: bool,
    resource: bool,
}

impl Hooks {
    fn note(&mut self, hook: &str) {
        let (direction, subject) = match hook {
            "tool_pre_invoke" => (&mut self.ingress, &mut self.tool),
            "tool_post_invoke" => (&mut self.egress, &mut self.tool),
            "prompt_pre_fetch" => (&mut self.ingress, &mut self.prompt),
            "prompt_post_fetch" => (&mut self.egress, &mut self.prompt),
            "resource_pre_fetch" => (&mut self.ingress, &mut self.resource),
            "resource_post_fetch" => (&mut self.egress, &mut self.resource),
            _ => return,
        };
        (*direction, *subject) = (true, true);
    }
}

impl<'a> Call<'a> {
    /// Reads a bare input, or one wrapped as `{"input": ...}`.
    pub fn new(input: Json<'a>) -> Self {
        Self::in_context(input, Context::default())
    }

    pub fn in_context(input: Json<'a>, context: Context) -> Self {
        let [mut action, mut kind, mut mode, mut resource, mut metadata, mut subject, mut payload] =
            [None; 7];
        let mut wrapped = None;
        for (key, value) in input.pairs() {
            *match &*key.decoded() {
                "action" => &mut action,
                "kind" => &mut kind,
                "mode" => &mut mode,
                "resource" => &mut resource,
                "tool_metadata" => &mut metadata,
                "subject" => &mut subject,
                "payload" => &mut payload,
                "input" => &mut wrapped,
                _ => continue,
            } = Some(value);
        }
        if let Some(inner) = wrapped
            && [action, kind, mode, resource, metadata, subject, payload].iter().all(Option::is_none)
        {
            return Self::in_context(inner, context);
        }
        let mut hooks = Hooks::default();
        for hook in [action, kind] {
            if let Some(hook) = hook.and_then(Json::as_str) {
                hooks.note(&hook);
            }
        }
        match mode.and_then(Json::as_str).as_deref() {
            Some("input") => hooks.ingress = true,
            Some("output") => hooks.egress = true,
            _ => {}
        }
        let name = |field: Option<Json<'a>>| field?.get("name").filter(|name| name.kind() == Kind::String);
        let mut names = [name(resource), name(payload), name(metadata)];
        for index in 1..names.len() {
            let (earlier, rest) = names.split_at_mut(index);
            rest[0].take_if(|name| earlier.iter().flatten().any(|seen| seen.raw() == name.raw()));
        }
        let (subject, payload) = (subject.and_then(Json::present), payload.and_then(Json::present));
        Self {
            input,
            is_object: input.kind() == Kind::Object,
            hooks,
            names,
            resource,
            subject,
            payload,
            answers: RefCell::default(),
            operands: RefCell::default(),
            context,
            now: OnceCell::new(),
            arena: Bump::new(),
        }
    }

    /// Whether a policy of this direction applies. It does when the input names no direction.
    #[inline]
    pub fn is(&self, direction: Direction) -> bool {
        self.is_object
            && match direction {
                Direction::Ingress => self.hooks.ingress || !self.hooks.egress,
                Direction::Egress => self.hooks.egress || !self.hooks.ingress,
            }
    }

    /// Each name that the call gives its tool, or one unnamed tool. A prompt or resource has none.
    pub fn tools(&self) -> Vec<Tool<'a>> {
        if (self.hooks.prompt || self.hooks.resource) && !self.hooks.tool {
            return Vec::new();
        }
        let mut tools: Vec<_> = self.names.iter().flatten().map(|name| Tool::new(name.decoded())).collect();
        tools.retain(|tool| !tool.folded().is_empty());
        if tools.is_empty() {
            tools.push(Tool::new(Cow::Borrowed("")));
        }
        tools
    }

    /// What `{tool}` stands for in a rule's reason: the first readable name.
    pub fn tool_name(&self) -> String {
        self.tools().first().map_or(UNNAMED_TOOL.into(), Tool::shown).into_owned()
    }

    /// Whether the caller is certainly in one of `groups`: the reading for a grant.
    pub fn in_group<S: AsRef<str>>(&self, identity: &Identity<impl AsRef<[S]>>, groups: &[S]) -> bool {
        self.membership(identity, groups) == Some(true)
    }

    /// Whether the caller is in one of `groups`, or the claim leaves doubt: the reading for a restriction.
    pub fn may_be_in_group<S: AsRef<str>>(&self, identity: &Identity<impl AsRef<[S]>>, groups: &[S]) -> bool {
        self.membership(identity, groups) != Some(false)
    }

    fn membership<S: AsRef<str>>(&self, identity: &Identity<impl AsRef<[S]>>, groups: &[S]) -> Option<bool> {
        membership(self.subject?.get("claims")?, identity, groups)
    }

    /// The arguments object, or none if it is unreadable.
    pub(crate) fn arguments(&self) -> Option<Json<'_>> {
        let given = self.given_arguments()?;
        if self.hooks.resource && !self.hooks.tool { self.with_address(given) } else { Some(given) }
    }

    /// A resource's address is the argument `uri`. If the input gives several, that is the list of them.
    fn with_address(&self, args: Json<'a>) -> Option<Json<'_>> {
        let places = [Some(args), self.payload, self.resource].into_iter().flatten();
        let addresses: BTreeSet<_> =
            places.filter_map(|place| place.get("uri")?.present()).map(Json::canonical).collect();
        let listed = Vec::from_iter(addresses);
        let uri = match &listed[..] {
            [] => return Some(args),
            [only] => only.clone(),
            _ => format!("[{}]", listed.join(",")),
        };
        let set =
            |key: &str, _| if key == "uri" { Outcome::Replaced(uri.clone()) } else { Outcome::Unchanged };
        match rewrite_members(args, Some("uri"), set) {
            Outcome::Replaced(text) => Json::edited(&text, &self.arena),
            _ => None,
        }
    }

    fn given_arguments(&self) -> Option<Json<'a>> {
        let Some(payload) = self.payload else { return Some(Json::EMPTY_OBJECT) };
        let field = |key| payload.get(key).and_then(Json::present);
        match field("args") {
            Some(args) => (args.kind() == Kind::Object).then_some(args),
            None => {
                (payload.kind() == Kind::Object && field("arguments").is_none()).then_some(Json::EMPTY_OBJECT)
            }
        }
    }

    /// The answer of `test`, which is run only the first time that `key` is asked for. A loop over a list asks here
    /// about what is the same for every member.
    pub fn once(&self, key: usize, test: impl FnOnce() -> bool) -> bool {
        let known = self.answers.borrow().get(&key).copied();
        known.unwrap_or_else(|| {
            let answer = test();
            self.answers.borrow_mut().insert(key, answer);
            answer
        })
    }

    /// As [`once`](Self::once), for what the members of a list are compared with.
    pub fn operands<'s>(&self, key: usize, select: impl FnOnce() -> Selection<'s>) -> Rc<Operands> {
        self.operands.borrow_mut().entry(key).or_insert_with(|| Rc::new(select().operands())).clone()
    }

    /// The time of the call. Every rule sees the same.
    pub fn now(&self) -> Millis {
        *self.now.get_or_init(|| self.context.now.unwrap_or_else(time::system_clock))
    }

    pub fn is_before(&self, time: Millis) -> bool {
        self.now() < time
    }

    pub(crate) fn has_read_clock(&self) -> bool {
        self.now.get().is_some()
    }

    /// Whether the call is certainly made in `schedule`: the reading for a grant.
    pub fn is_during(&self, schedule: &Schedule<impl AsRef<str>>) -> bool {
        time::is_in(schedule, self.now()) == Some(true)
    }

    /// Whether the call is made in `schedule`, or its zone is unknown: the reading for a restriction.
    pub fn may_be_during(&self, schedule: &Schedule<impl AsRef<str>>) -> bool {
        time::is_in(schedule, self.now()) != Some(false)
    }

    /// The root of `arg` paths.
    pub fn args(&self) -> Item<'_> {
        Item::root(self.arguments().map_or(Datum::Unreadable, Datum::Container), &self.arena)
    }

    /// The root of `claim` paths.
    pub fn claims(&self) -> Item<'_> {
        let object = |value: Option<Json<'a>>| match value.and_then(Json::present) {
            None => Some(Json::EMPTY_OBJECT),
            Some(value) => (value.kind() == Kind::Object).then_some(value),
        };
        let claims = object(self.subject).and_then(|subject| object(subject.get("claims")));
        Item::root(claims.map_or(Datum::Unreadable, Datum::Container), &self.arena)
    }

    fn response(&self) -> Response<'_> {
        Response::new(self.payload.unwrap_or(Json::EMPTY_OBJECT), &self.arena)
    }

    /// Each copy of the response's data: the roots of these `result` paths.
    pub fn results<S: AsRef<str>>(&self, paths: &[impl AsRef<[Step<S>]>]) -> Selection<'_> {
        self.response().roots(paths)
    }

    /// Each part of the response that has text, JSON or not.
    pub fn texts(&self) -> Selection<'_> {
        self.response().texts()
    }

    /// Whether the response has content, but no JSON for these `result` paths to read.
    pub fn results_are_unreadable<S: AsRef<str>>(&self, paths: &[impl AsRef<[Step<S>]>]) -> bool {
        self.response().is_unreadable(paths)
    }

    /// If the tool failed, a few fixed words that say why.
    pub fn failure(&self) -> Item<'_> {
        let cause =
            self.payload.filter(|payload| Response::has_failed(*payload)).map(|_| self.response().cause());
        Item::root(cause.map_or(Datum::Nothing, Datum::Text), &self.arena)
    }

    pub(crate) fn arena(&self) -> &Bump {
        &self.arena
    }
}

/// Whether `claims` put someone in one of `groups`, if that is certain.
pub(crate) fn membership<S: AsRef<str>>(
    claims: Json,
    identity: &Identity<impl AsRef<[S]>>,
    groups: &[S],
) -> Option<bool> {
    let named = identity.claim.as_ref().iter().try_fold(claims, |value, key| value.get(key.as_ref()));
    let nested = identity.nested_claim::<S>().and_then(|mut keys| keys.try_fold(claims, Json::get));
    match [named, nested].map(|claim| claim?.present()) {
        // With both, only the claim of that very name grants.
        [Some(claim), Some(_)] => lists(claim, identity, groups).filter(|is_listed| *is_listed),
        [named, nested] => lists(named.or(nested)?, identity, groups),
    }
}

/// Whether `claim` lists one of `groups`, if that is certain.
fn lists<S: AsRef<str>, Path>(claim: Json, identity: &Identity<Path>, groups: &[S]) -> Option<bool> {
    let is_wanted = |name: &str| {
        let mut groups = groups.iter().map(S::as_ref);
        groups
            .any(|group| if identity.ignore_case { group.eq_ignore_ascii_case(name) } else { group == name })
    };
    if claim.kind() == Kind::Array {
        let found = claim.items().filter_map(Json::as_str).any(|name| is_wanted(&name));
        return (found || claim.items().all(|item| item.kind() == Kind::String)).then_some(found);
    }
    let name = claim.as_str().filter(|_| identity.single_string)?;
    let found = is_wanted(&name);
    // Some identity providers flatten a list into `[a, b]`, `a,b` or `a b`.
    let spaced = |text: &str| {
        let words = format!(" {} ", pieces(text, Split::At(WORD_SEPARATORS)).join(" "));
        if identity.ignore_case { words.to_ascii_lowercase() } else { words }
    };
    let may_list_one = || {
        let words = spaced(&name);
        name.contains(['[', ',']) || groups.iter().any(|group| words.contains(&spaced(group.as_ref())))
    };
    (found || !may_list_one()).then_some(found)
}

/// One name of the tool that is called.
pub struct Tool<'a> {
    spelt: Cow<'a, str>,
    /// The visible, lower-case form, where that is not `spelt` itself.
    folded: Option<String>,
}

impl<'a> Tool<'a> {
    pub fn new(spelt: Cow<'a, str>) -> Self {
        let is_folded =
            spelt.bytes().fold(true, |all, byte| all & byte.is_ascii_graphic() & !byte.is_ascii_uppercase());
        let folded = (!is_folded).then(|| text::lower(&text::visible(&spelt)).into_owned());
        Self { spelt, folded }
    }

    #[inline]
    fn folded(&self) -> &str {
        self.folded.as_deref().unwrap_or(&self.spelt)
    }

    /// Whether the name matches, without case, padding or invisible characters.
    #[inline]
    pub fn matches(&self, pattern: &Pattern) -> bool {
        pattern.is_match(self.folded())
    }

    /// Whether the name matches once `_` stands between its camelCase words.
    pub fn words_match(&self, pattern: &Pattern) -> bool {
        if self.folded.is_none() {
            return self.matches(pattern);
        }
        let chars: Vec<char> = text::visible(&self.spelt).chars().collect();
        let mut words = String::new();
        for (index, &c) in chars.iter().enumerate() {
            let before_lower = chars.get(index + 1).is_some_and(char::is_ascii_lowercase);
            let ends_word = |previous: &char| {
                previous.is_ascii_alphanumeric() && (before_lower || !previous.is_ascii_uppercase())
            };
            if c.is_ascii_uppercase() && chars[..index].last().is_some_and(ends_word) {
                words.push('_');
            }
            words.push(c);
        }
        pattern.is_match(&*text::lower(&words))
    }

    /// Whether the name or its words match.
    pub fn may_match(&self, pattern: &Pattern) -> bool {
        self.matches(pattern) || (self.folded.is_some() && self.words_match(pattern))
    }

    /// Whether the name is only ASCII letters, digits and separators, as a grant requires.
    pub fn is_plain(&self) -> bool {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./:".contains(&byte);
        !self.spelt.is_empty() && self.spelt.bytes().all(is_plain)
    }

    /// The name as a reason repeats it.
    pub fn shown(&self) -> Cow<'_, str> {
        match &self.folded {
            None if self.spelt.is_empty() => Cow::Borrowed(UNNAMED_TOOL),
            None => Cow::Borrowed(&self.spelt[..self.spelt.len().min(text::SHOWN_CHARS)]),
            Some(_) => Cow::Owned(text::shown(&self.spelt)),
        }
    }
}
