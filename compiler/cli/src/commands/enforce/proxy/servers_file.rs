//! Reads the file in which MCP clients list their servers.
//!
//! A message gives the place of a mistake and never its line, which may hold a secret.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use gatewright_core::diagnostic::quoted;
use gatewright_core::{Place, Source};
use gatewright_gateway::proxy::{Command, Endpoint, Identity, Piece, Prefix, Server, Upstream};
use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;

use super::variables::{Variables, fixed};
use crate::commands::enforce::policies::Selection;

/// Claude Code keeps its history in the same file.
const MAX_BYTES: u64 = 64 << 20;
const URL_KEYS: [&str; 3] = ["url", "serverUrl", "httpUrl"];
const READ_KEYS: [&str; 12] = [
    "command",
    "args",
    "env",
    "envFile",
    "cwd",
    "headers",
    "type",
    "transport",
    "disabled",
    "enabled",
    "specs",
    "pipeline",
];
/// These concern only a client's own interface.
const IDLE_KEYS: [&str; 11] = [
    "alwaysAllow",
    "alwaysLoad",
    "autoApprove",
    "description",
    "dev",
    "gallery",
    "name",
    "timeout",
    "transportType",
    "trust",
    "version",
];
/// To ignore one of these would allow what the user has forbidden.
const RESTRICTING_KEYS: [&str; 6] =
    ["disabledTools", "excludeTools", "includeTools", "sandbox", "sandboxEnabled", "tools"];
/// Every server needs these, whichever of them names one.
const COMMON_VARIABLES: [&str; 9] =
    ["HOME", "LANG", "LOGNAME", "PATH", "PWD", "SHELL", "TERM", "TMPDIR", "USER"];

pub struct Listed {
    pub server: Server,
    /// Its own policies, apart from those for all.
    pub selection: Option<Selection>,
}

struct File {
    source: Arc<Source>,
    /// The project's folder, from which relative paths start.
    workspace: PathBuf,
    inputs: HashMap<String, String>,
}

/// One server's entry, while it is read.
struct Entry<'e> {
    file: &'e File,
    object: &'e Object<'e>,
    variables: Variables<'e>,
    identity: Identity,
}

pub fn read(path: &Path) -> Result<Vec<Listed>> {
    let mut text = String::new();
    let length =
        std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_string(&mut text));
    let length = length.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(length as u64 <= MAX_BYTES, "{} is larger than {MAX_BYTES} bytes", path.display());
    let source = Source::new(path.display().to_string(), &text);
    let folder = std::path::absolute(path)?.with_file_name(".").canonicalize()?;
    let workspace = folder.parent().filter(|_| folder.ends_with(".vscode") || folder.ends_with(".cursor"));
    let mut file = File {
        source: source.clone(),
        workspace: workspace.unwrap_or(&folder).into(),
        inputs: HashMap::new(),
    };
    let parsed = jsonc_parser::parse_to_ast(&source.text, &Default::default(), &Default::default());
    let parsed = parsed
        .map_err(|error| anyhow!("{}: it is not JSON: {}", file.place(&error.range()), error.kind()))?;

    let (mut all, mut used) = (Vec::<Listed>::new(), Vec::new());
    let root = parsed.value.as_ref().and_then(Value::as_object);
    for named in root.map(|root| file.entries(root)).transpose()?.unwrap_or_default() {
        let Some((listed, variables)) = file.server(named)? else { continue };
        let mut earlier = all.iter().filter_map(|own| own.server.prefix.as_ref());
        if let Some(other) =
            earlier.find(|other| listed.server.prefix.iter().any(|own| own.clashes_with(other)))
        {
            bail!("{}: its prefix cannot be told from {}: rename one", file.place(named), other.name());
        }
        all.push(listed);
        used.push(variables);
    }
    ensure!(!all.is_empty(), "{} has no server to use, under `mcpServers` or `servers`", path.display());
    // One server's secret is none of another's business.
    let secrets: BTreeSet<_> =
        used.iter().flatten().filter(|name| !COMMON_VARIABLES.contains(&name.as_str())).collect();
    for (listed, own) in all.iter_mut().zip(&used) {
        if let Upstream::Command(command) = &mut listed.server.upstream {
            let foreign =
                secrets.iter().filter(|name| !own.contains(**name)).map(|name| ((*name).clone(), None));
            Arc::make_mut(command).environment.splice(0..0, foreign);
        }
    }
    Ok(all)
}

/// Where JSON has no comments, people write `"//": "…"` or `"_note": "…"`.
fn is_comment(property: &ObjectProp) -> bool {
    property.name.as_str().starts_with(['/', '_', '$', '#']) && property.value.as_object().is_none()
}

impl File {
    fn place(&self, value: &impl Ranged) -> Place {
        Place { source: self.source.clone(), span: value.start()..value.end() }
    }

    fn warn(&self, value: &impl Ranged, message: &str) {
        anstream::eprintln!("warning: {}: {message}", self.place(value));
    }

    fn object<'o>(&self, named: &'o ObjectProp<'o>) -> Result<&'o Object<'o>> {
        named.value.as_object().with_context(|| {
            format!("{}: {} must be an object", self.place(named), quoted(named.name.as_str()))
        })
    }

    /// The servers' entries, wherever a client keeps them. It also notes the project's folder and the inputs.
    fn entries<'o>(&mut self, root: &'o Object<'o>) -> Result<Vec<&'o ObjectProp<'o>>> {
        // VS Code's settings have them one level down.
        let tops: Vec<_> = [root].into_iter().chain(root.get_object("mcp")).collect();
        let inputs =
            tops.iter().filter_map(|top| top.get_array("inputs")).flat_map(|inputs| &inputs.elements);
        let text_of = |input: &Value, key| Some(input.as_object()?.get_string(key)?.value.to_string());
        self.inputs =
            inputs.filter_map(|input| text_of(input, "id").zip(text_of(input, "default"))).collect();
        let mut entries = Vec::new();
        for top in tops {
            entries.extend(self.listed_in(top)?);
        }
        // Claude Code's own file has those of each project, which replace the user's or turn them off.
        let Some(projects) = root.get_object("projects") else { return Ok(entries) };
        self.workspace = std::env::current_dir()?;
        let Some(project) = projects.get_object(&self.workspace.to_string_lossy()) else {
            return Ok(entries);
        };
        let own = self.listed_in(project)?;
        entries.retain(|entry| own.iter().all(|own| own.name.as_str() != entry.name.as_str()));
        entries.extend(own);
        for off in project
            .get_array("disabledMcpServers")
            .iter()
            .flat_map(|off| &off.elements)
            .filter_map(Value::as_string_lit)
        {
            entries.retain(|entry| entry.name.as_str() != off.value);
        }
        Ok(entries)
    }

    fn listed_in<'o>(&self, top: &'o Object<'o>) -> Result<Vec<&'o ObjectProp<'o>>> {
        let mut entries = Vec::new();
        for list in
            top.properties.iter().filter(|list| matches!(list.name.as_str(), "mcpServers" | "servers"))
        {
            entries.extend(self.object(list)?.properties.iter().filter(|entry| !is_comment(entry)));
        }
        Ok(entries)
    }

    /// The server and the variables that it names, unless it is to be left out.
    fn server(&self, named: &ObjectProp) -> Result<Option<(Listed, BTreeSet<String>)>> {
        let (object, name) = (self.object(named)?, quoted(named.name.as_str()));
        let is = |key, flag| object.get_boolean(key).is_some_and(|own| own.value == flag);
        if is("disabled", true) || is("enabled", false) {
            return Ok(None);
        }
        let kind = ["type", "transport"].into_iter().find_map(|key| object.get_string(key));
        if let Some(kind) = kind.filter(|kind| matches!(&*kind.value, "sse" | "ws" | "sdk")) {
            let advice = "the proxy speaks stdio and Streamable HTTP. Use the server's `http` address";
            self.warn(kind, &format!("{name} is left out, since {advice}"));
            return Ok(None);
        }
        // A client's own file may list this very proxy, which would start itself without end.
        let mut words = object
            .get_array("args")
            .into_iter()
            .flat_map(|args| &args.elements)
            .filter_map(Value::as_string_lit);
        if words.any(|word| word.value == "proxy")
            && words.any(|word| word.value.split('=').next() == Some("--servers"))
        {
            return Ok(None);
        }
        self.check_keys(object)?;
        let prefix = Prefix::new(named.name.as_str());
        ensure!(
            prefix.is_some(),
            "{}: {name} needs an ASCII letter or digit, for its tools' prefix",
            self.place(named)
        );
        let variables = Variables { workspace: &self.workspace, inputs: &self.inputs, used: BTreeSet::new() };
        let mut entry = Entry { file: self, object, variables, identity: Identity::default() };
        let upstream = match (object.get("command"), URL_KEYS.into_iter().find_map(|key| object.get(key))) {
            (Some(command), None) => Upstream::Command(Arc::new(entry.command(command)?)),
            (None, Some(url)) => Upstream::Http(Arc::new(entry.endpoint(url)?)),
            _ => bail!("{}: {name} needs either `command` or `url`", self.place(named)),
        };
        let selection = entry.selection()?;
        let server = Server { prefix, upstream, identity: entry.identity };
        Ok(Some((Listed { server, selection }, entry.variables.used)))
    }

    fn check_keys(&self, entry: &Object) -> Result<()> {
        let mut seen = BTreeSet::new();
        for property in entry.properties.iter().filter(|property| !is_comment(property)) {
            let (key, place) = (property.name.as_str(), || self.place(property));
            ensure!(seen.insert(key), "{}: {} stands here twice", place(), quoted(key));
            let is_like = |start| key.to_ascii_lowercase().starts_with(start);
            let is_void = || {
                let text: String = property.value.text(&self.source.text).split_whitespace().collect();
                matches!(
                    (key, &*text),
                    (_, "false" | "null")
                        | ("disabledTools" | "excludeTools", "[]")
                        | ("tools", r#"["*"]"# | r#""*""#)
                )
            };
            match key {
                _ if READ_KEYS.iter().chain(&URL_KEYS).chain(&IDLE_KEYS).any(|known| *known == key) => {}
                _ if RESTRICTING_KEYS.contains(&key) => {
                    ensure!(
                        is_void(),
                        "{}: the proxy does not apply `{key}`: say that in a spec, and remove the key",
                        place()
                    );
                }
                _ if ["spec", "polic", "pipel", "rule"].into_iter().any(is_like) => {
                    bail!(
                        "{}: there is no key {}: name the server's policies in `specs` or `pipeline`",
                        place(),
                        quoted(key)
                    );
                }
                _ => self.warn(property, &format!("{} is ignored", quoted(key))),
            }
        }
        Ok(())
    }
}

impl<'e> Entry<'e> {
    fn get(&self, key: &str) -> Option<&'e ObjectProp<'e>> {
        self.object.get(key).filter(|own| own.value.as_null_keyword().is_none())
    }

    fn pieces(&mut self, value: &Value, is_own: &dyn Fn(&str) -> bool) -> Result<Vec<Piece>> {
        let text = match value {
            Value::StringLit(text) => &text.value,
            Value::NumberLit(_) | Value::BooleanLit(_) => value.text(&self.file.source.text),
            _ => bail!("{}: this must be a text", self.file.place(value)),
        };
        self.variables.expand(text, is_own).with_context(|| self.file.place(value).to_string())
    }

    fn word(&mut self, value: &Value, is_own: &dyn Fn(&str) -> bool) -> Result<String> {
        let text = fixed(&self.pieces(value, is_own)?);
        text.with_context(|| {
            format!("{}: a claim can stand only in `headers` and `env`", self.file.place(value))
        })
    }

    fn text(&mut self, value: &Value) -> Result<String> {
        self.word(value, &|_| false)
    }

    fn path(&mut self, value: &Value) -> Result<PathBuf> {
        let text = self.text(value)?;
        Ok(match text.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => text.into(),
        })
    }

    fn items(&self, key: &str) -> Result<&'e [Value<'e>]> {
        let Some(list) = self.get(key) else { return Ok(&[]) };
        let items = list.value.as_array().map(|list| &*list.elements);
        items.with_context(|| format!("{}: `{key}` must be a list", self.file.place(list)))
    }

    /// The values that are the same for every caller. None unsets a variable.
    fn named_values(&mut self, key: &str) -> Result<Vec<(String, Option<String>)>> {
        let mut all = Vec::new();
        for named in
            self.get(key).map(|own| self.file.object(own)).transpose()?.iter().flat_map(|own| &own.properties)
        {
            let name = named.name.as_str().to_owned();
            let pieces =
                named.value.as_null_keyword().is_none().then(|| self.pieces(&named.value, &|_| false));
            match pieces.transpose()? {
                Some(pieces) if fixed(&pieces).is_none() => {
                    // Without a caller, as in a check of readiness, it is there and empty.
                    all.push((name.clone(), Some(String::new())));
                    self.identity.0.push((name, pieces));
                }
                pieces => all.push((name, pieces.as_deref().and_then(fixed))),
            }
        }
        Ok(all)
    }

    fn command(&mut self, command: &ObjectProp) -> Result<Command> {
        let workspace = &self.file.workspace;
        let folder =
            workspace.join(self.get("cwd").map(|own| self.path(&own.value)).transpose()?.unwrap_or_default());
        let mut environment = Vec::new();
        if let Some(named) = self.get("envFile") {
            let path = workspace.join(self.path(&named.value)?);
            let failed = || format!("{}: cannot read {}", self.file.place(named), path.display());
            let source = Source::new("", &std::fs::read_to_string(&path).with_context(failed)?);
            for variable in dotenvy::from_read_iter(source.text.as_bytes()) {
                let (name, value) = variable.map_err(|_| {
                    anyhow!("{}: a line is not NAME=value, with quotes around any space", failed())
                })?;
                environment.push((name, Some(value)));
            }
        }
        environment.extend(self.named_values("env")?);
        let (program, arguments) = (self.path(&command.value)?, self.items("args")?);
        // Cursor lets `command` hold its arguments.
        let mut words =
            match program.to_str().filter(|_| arguments.is_empty() && !folder.join(&program).exists()) {
                Some(line) => line.split_whitespace().map(Into::into).collect(),
                None => vec![program.into()],
            };
        ensure!(!words.is_empty(), "{}: `command` is empty", self.file.place(command));
        for argument in arguments {
            words.push(self.word(argument, &|name| environment.iter().any(|(own, _)| own == name))?.into());
        }
        let mut command = Command::new(words);
        (command.environment, command.folder) = (environment, Some(folder));
        Ok(command)
    }

    fn endpoint(&mut self, url: &ObjectProp) -> Result<Endpoint> {
        let (address, headers) = (self.text(&url.value)?, self.named_values("headers")?);
        let headers: Vec<_> = headers.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        Endpoint::new(&address, None)
            .and_then(|own| own.with(&headers))
            .with_context(|| self.file.place(url).to_string())
    }

    fn selection(&mut self) -> Result<Option<Selection>> {
        let named = match self.get("specs").map(|own| &own.value) {
            Some(one @ Value::StringLit(_)) => std::slice::from_ref(one),
            _ => self.items("specs")?,
        };
        let mut specs = Vec::new();
        for value in named {
            let spec = self.path(value)?;
            let path = self.file.workspace.join(&spec);
            specs.push(if path.exists() || spec.extension().is_some() { path } else { spec });
        }
        let pipeline = self.get("pipeline").map(|own| self.text(&own.value)).transpose()?;
        if specs.is_empty() && pipeline.is_some() {
            specs.push(self.file.workspace.join(crate::workspace::DEFAULT_SPECS));
        }
        Ok((!specs.is_empty()).then_some(Selection { specs, pipeline }))
    }
}
