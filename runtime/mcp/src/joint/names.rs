//! A server's prefix on its tools, prompts, tasks, resources and requests.

use gatewright_eval::json::{Json, Kind, quote};

use crate::call::Request;
use crate::json::{Object, array, at, replaced};
use crate::message::reread;
use crate::method::Purpose;
use crate::shape::Shape;

/// Every client accepts these characters in a tool's name, and rules know them as a separator.
pub const SEPARATOR: &str = "__";
/// Hosts show an app only if its address starts like this.
const APP_SCHEME: &str = "ui://";
const RELATED_TASK: Place = (&["_meta", "io.modelcontextprotocol/related-task", "taskId"], Form::Name);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Name,
    Address,
    /// An address that a client fetches by itself if it is on the web.
    Link,
}

/// The keys that lead to a text, where `*` is each item of a list.
type Place = (&'static [&'static str], Form);

/// Where a server's message holds what a client may send back.
fn offered(shape: Shape) -> &'static [Place] {
    use Form::{Address, Link, Name};
    match shape {
        Shape::ToolList => &[
            (&["tools", "*", "name"], Name),
            (&["tools", "*", "_meta", "ui", "resourceUri"], Address),
            (&["tools", "*", "_meta", "ui/resourceUri"], Address),
        ],
        Shape::PromptList => &[(&["prompts", "*", "name"], Name)],
        Shape::ResourceList => &[(&["resources", "*", "uri"], Address)],
        Shape::TemplateList => &[(&["resourceTemplates", "*", "uriTemplate"], Address)],
        Shape::TaskList => &[(&["tasks", "*", "taskId"], Name)],
        Shape::ResourceResult => &[(&["contents", "*", "uri"], Address)],
        Shape::ResourceUpdate => &[(&["uri"], Address)],
        Shape::PromptResult => &[
            (&["messages", "*", "content", "uri"], Link),
            (&["messages", "*", "content", "resource", "uri"], Link),
        ],
        Shape::ToolResult | Shape::Task => &[
            (&["taskId"], Name),
            (&["task", "taskId"], Name),
            (&["content", "*", "uri"], Link),
            (&["content", "*", "resource", "uri"], Link),
            (&["result", "content", "*", "uri"], Link),
            (&["result", "content", "*", "resource", "uri"], Link),
        ],
        Shape::Subscription => &SUBSCRIBED,
        _ => &[],
    }
}

const SUBSCRIBED: [Place; 2] = [
    (&["notifications", "resourceSubscriptions", "*"], Form::Address),
    (&["notifications", "taskIds", "*"], Form::Name),
];

/// Where a request names what it is about.
fn subject(request: Request) -> Option<Place> {
    Some(match request.method.purpose {
        Purpose::Tool | Purpose::Prompt => (&["name"], Form::Name),
        Purpose::Resource => (&["uri"], Form::Address),
        Purpose::Task => (&["taskId"], Form::Name),
        Purpose::Completion if at(request.params, &["ref", "uri"]).is_some() => {
            (&["ref", "uri"], Form::Address)
        }
        Purpose::Completion => (&["ref", "name"], Form::Name),
        Purpose::Listen | Purpose::TaskList | Purpose::Handshake | Purpose::Other => return None,
    })
}

fn texts<'a>(value: Json<'a>, path: &[&str], found: &mut Vec<Json<'a>>) {
    match path.split_first() {
        None => found.extend((value.kind() == Kind::String).then_some(value)),
        Some((&"*", deeper)) => value.items().for_each(|item| texts(item, deeper, found)),
        Some((key, deeper)) => value.get(key).into_iter().for_each(|child| texts(child, deeper, found)),
    }
}

/// `value` with the texts at `places` that `rename` changes. All else keeps its bytes.
fn renamed(value: Json, places: &[Place], rename: impl Fn(Form, &str) -> Option<String>) -> String {
    let (original, mut edits) = (value.raw(), Vec::new());
    for (path, form) in places.iter().chain([&RELATED_TASK]) {
        let mut found = Vec::new();
        texts(value, path, &mut found);
        edits.extend(found.into_iter().filter_map(|text| {
            let start = text.raw().as_ptr().addr() - original.as_ptr().addr();
            Some((start, text.raw().len(), quote(&rename(*form, &text.as_str()?)?)))
        }));
    }
    edits.sort_unstable();
    let (mut edited, mut copied) = (String::with_capacity(original.len()), 0);
    for (start, length, new) in edits {
        edited.extend([&original[copied..start], &new]);
        copied = start + length;
    }
    edited + &original[copied..]
}

#[derive(Debug, Clone)]
pub struct Prefix {
    name: String,
    /// The name as the start of an address, whose scheme has no capitals or `_`, and starts with a letter.
    scheme: String,
}

impl Prefix {
    /// Each run of other characters than ASCII letters and digits becomes one `_` or `-`. None if nothing is left.
    pub fn new(server: &str) -> Option<Self> {
        let mut name = String::new();
        for c in server.trim_matches(|c: char| !c.is_ascii_alphanumeric()).chars() {
            match c {
                _ if c.is_ascii_alphanumeric() => name.push(c),
                _ if name.ends_with(['_', '-']) => {}
                '_' => name.push(c),
                _ => name.push('-'),
            }
        }
        let letter = if name.chars().next()?.is_ascii_digit() { "mcp-" } else { "" };
        Some(Self { scheme: format!("{letter}{}+", name.to_ascii_lowercase().replace('_', "-")), name })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn clashes_with(&self, other: &Self) -> bool {
        self.scheme == other.scheme
    }

    fn add(&self, form: Form, text: &str) -> Option<String> {
        match (form, text.strip_prefix(APP_SCHEME)) {
            (Form::Name, _) => Some([&self.name, SEPARATOR, text].concat()),
            (Form::Link, _) if text.starts_with("https://") || text.starts_with("http://") => None,
            (_, Some(rest)) => Some([APP_SCHEME, &self.scheme, rest].concat()),
            (_, None) => Some([&self.scheme, text].concat()),
        }
    }

    fn strip(&self, form: Form, text: &str) -> Option<String> {
        match (form, text.strip_prefix(APP_SCHEME)) {
            (Form::Name, _) => Some(text.strip_prefix(&self.name)?.strip_prefix(SEPARATOR)?.to_owned()),
            (_, Some(rest)) => Some([APP_SCHEME, rest.strip_prefix(&self.scheme)?].concat()),
            (_, None) => Some(text.strip_prefix(&self.scheme)?.to_owned()),
        }
    }

    /// A result of this server's, or the parameters of its notification or request, as a client gets them.
    pub fn for_client(&self, shape: Shape, body: Json) -> String {
        renamed(body, offered(shape), |form, text| self.add(form, text))
    }

    /// The request's parameters as this server gets them, if it names something of this server's.
    pub fn for_server(&self, request: Request) -> Option<String> {
        let (path, form) = subject(request)?;
        self.strip(form, &at(request.params, path)?.as_str()?)?;
        Some(renamed(request.params?, &[(path, form)], |form, text| self.strip(form, text)))
    }

    /// A client's result for a request of this server's.
    pub fn answer_for_server(&self, result: Json) -> String {
        renamed(result, &[], |form, text| self.strip(form, text))
    }

    /// The parameters of `subscriptions/listen` with only this server's resources and tasks, if there are any.
    pub fn subscription_for_server(&self, params: Json) -> Option<String> {
        let mut filter = Object::default();
        for (path, form) in SUBSCRIBED {
            let mut all = Vec::new();
            texts(params, path, &mut all);
            let own: Vec<_> =
                all.iter().filter_map(|text| Some(quote(&self.strip(form, &text.as_str()?)?))).collect();
            if !own.is_empty() {
                filter.push(path[1], array(own));
            }
        }
        (!filter.is_empty()).then(|| replaced(params, &["notifications"], &filter.text()))
    }
}

/// The resources and tasks that all these parameters of acknowledgements accept, as those of one.
pub fn joined_subscriptions<'a>(all: &[Json<'a>]) -> Object<'a> {
    let mut filter = Object::default();
    for (path, _) in SUBSCRIBED {
        let mut found = Vec::new();
        all.iter().for_each(|params| texts(*params, path, &mut found));
        if !found.is_empty() {
            filter.push(path[1], array(found.into_iter().map(Json::raw)));
        }
    }
    Object::default().with("notifications", filter.text())
}

/// Whether a request is about one server's tool, prompt, resource or task.
pub fn is_for_one_server(request: Request) -> bool {
    subject(request).is_some()
}

/// Tells one server's request ids and progress tokens from another's, and from those of its earlier sessions.
pub struct Tag(pub String);

impl Tag {
    pub fn add(&self, id: Json) -> String {
        quote(&format!("{}:{}", self.0, id.raw()))
    }

    /// The server's own id as JSON text, if `id` has this tag.
    pub fn strip(&self, id: Json) -> Option<String> {
        let own = id.as_str()?.strip_prefix(&self.0)?.strip_prefix(':')?.to_owned();
        let is_id = matches!(reread(&own).ok()?.root().kind(), Kind::String | Kind::Number);
        is_id.then_some(own)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_of_a_server_gives_a_prefix_that_clients_accept() {
        let prefixes =
            ["My Files (work)", "io.github/x__y_", "1password"].map(|name| Prefix::new(name).unwrap());
        assert_eq!(prefixes.each_ref().map(Prefix::name), ["My-Files-work", "io-github-x_y", "1password"]);
        assert_eq!(prefixes.map(|own| own.scheme), ["my-files-work+", "io-github-x-y+", "mcp-1password+"]);
        assert!(Prefix::new("文件").is_none());
    }

    #[test]
    fn only_its_own_server_takes_a_prefix_off() {
        let [own, other] = ["a", "a_b"].map(|name| Prefix::new(name).unwrap());
        let all = [(Form::Name, "_b__c"), (Form::Address, "a-b+file:///x"), (Form::Address, "ui://map")];
        for (form, text) in all {
            let shown = own.add(form, text).unwrap();
            assert_eq!((own.strip(form, &shown).as_deref(), other.strip(form, &shown)), (Some(text), None));
        }
    }

    #[test]
    fn a_tagged_id_cannot_carry_more_than_an_id() {
        let strip = |id| Tag("a/1".into()).strip(reread(id).unwrap().root());
        assert_eq!(strip(r#""a/1:7""#).as_deref(), Some("7"));
        assert_eq!([r#""a/1:7,\"method\":\"x\"""#, r#""a/11:7""#, "7"].map(strip), [None, None, None]);
    }
}
