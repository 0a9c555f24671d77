//! A static site. Every address in it is relative, and it loads nothing from elsewhere.

mod access;
mod assertions;
mod compliance;
mod downloads;
mod highlight;
mod index;
mod keywords;
mod matrix;
mod order;
mod picture;
pub mod playground;
mod prose;
mod tool_sets;

use std::sync::LazyLock;

use gatewright_core::CompiledPolicy;
use gatewright_core::assertion::Assertion;
use gatewright_emit::{self as emit, BANNER, Files, markdown, rego};
use minijinja::{AutoEscape, Environment};
use serde_json::{Value, json};

use downloads::Download;

/// The folder of the policies' pages and downloads.
pub const POLICIES: &str = "policies";

/// A page lists this many more policies of its own app.
const MOST_NEIGHBOURS: usize = 12;

/// These become one file. They are no modules, since a page on disk may not load any.
const SCRIPTS: [&str; 3] =
    [include_str!("assets/site.js"), include_str!("assets/search.js"), include_str!("assets/save.js")];

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    emit::template::escaping_templates(
        AutoEscape::Html,
        &[
            ("layout", include_str!("templates/layout.html.j2")),
            ("parts", include_str!("templates/parts.html.j2")),
            ("table", include_str!("templates/table.html.j2")),
            ("index", include_str!("templates/index.html.j2")),
            ("article", include_str!("templates/article.html.j2")),
            ("access", include_str!("templates/access.html.j2")),
            ("assertions", include_str!("templates/assertions.html.j2")),
            ("compliance", include_str!("templates/compliance.html.j2")),
            ("pipelines", include_str!("templates/pipelines.html.j2")),
            ("playground", include_str!("templates/playground.html.j2")),
            ("trial", include_str!("templates/trial.html.j2")),
            ("changes", include_str!("templates/changes.html.j2")),
        ],
    )
});

/// Where a site's pages come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hosting {
    /// From disk, or from any web server.
    Static,
    /// From Gatewright itself, which adds the playground and reloads the pages.
    Served,
}

/// Every file of the site. `policies` are sorted, and `name` heads each page.
pub fn files(policies: &[CompiledPolicy], assertions: &[Assertion], name: &str, hosting: Hosting) -> Files {
    let mut files = Files::from([
        ("site.css".to_owned(), format!("/* {BANNER} */\n{}", include_str!("assets/site.css"))),
        ("site.js".to_owned(), format!("// {BANNER}\n{}", SCRIPTS.join("\n"))),
        // GitHub Pages would otherwise run the Markdown downloads through Jekyll.
        (".nojekyll".to_owned(), format!("{BANNER}\n")),
    ]);
    let page = |path: String, template: &str, mut context: Value| {
        context["is_served"] = json!(hosting == Hosting::Served);
        context["root"] = json!("../".repeat(path.matches('/').count()));
        (context["banner"], context["site"], context["path"]) = (json!(BANNER), json!(name), json!(path));
        (path, emit::template::render(&TEMPLATES, template, &context))
    };
    let pipelines = policies.iter().filter(|policy| policy.is_pipeline());
    let pictures: Vec<_> = pipelines.map(|pipeline| picture::context(pipeline, policies)).collect();
    files.extend([
        page("index.html".to_owned(), "index", index::context(policies)),
        page("access.html".to_owned(), "access", access::context(policies)),
        page("assertions.html".to_owned(), "assertions", assertions::context(assertions, policies)),
        page("compliance.html".to_owned(), "compliance", compliance::context(policies)),
        page("pipelines.html".to_owned(), "pipelines", json!({"pictures": pictures})),
    ]);
    for (name, title, text) in markdown::references() {
        let context = json!({"title": title, "article": prose::article(&text, Vec::new()), "policy": null});
        // The Markdown downloads link to these.
        files.extend([
            page(format!("{name}.html"), "article", context),
            (format!("{POLICIES}/{name}.md"), text),
        ]);
    }
    if hosting == Hosting::Served {
        files.extend([page("playground.html".to_owned(), "playground", json!({}))]);
        files.extend(playground::ASSETS.map(|(path, text)| (path.to_owned(), text.to_owned())));
    }
    for policy in policies {
        let (stem, code) = (format!("{POLICIES}/{}", policy.id()), rego::policy(policy));
        let downloads = downloads::of(policy, policies, &code);
        let context = json!({
            "title": policy.title,
            "article": article(policy, policies),
            "policy": {
                "app": policy.app,
                "name": policy.name,
                "picture": policy.is_pipeline().then(|| picture::context(policy, policies)),
                "downloads": Value::from_iter(downloads.iter().map(Download::context)),
                "related": related(policy, policies),
                "yaml": highlight::block("yaml", &policy.source().text),
                "rego": highlight::block("rego", &code),
            },
        });
        files.extend([page(format!("{stem}.html"), "article", context)]);
        files.extend(downloads.into_iter().map(|file| (format!("{stem}.{}", file.ending), file.text)));
    }
    files
}

/// A policy's Markdown page, as HTML.
fn article(policy: &CompiledPolicy, all: &[CompiledPolicy]) -> Value {
    let rewrites = policy.examples.iter().filter_map(|example| markdown::rewrite(policy, example));
    let body = markdown::body(policy, all, markdown::Home::Site);
    prose::article(&body, rewrites.collect())
}

/// Text that stays text in an element or a quoted attribute.
fn escaped(text: &str) -> String {
    minijinja::HtmlEscape(text).to_string()
}

/// What a template needs to link to a policy.
fn link(policy: &CompiledPolicy) -> Value {
    json!({"id": policy.id(), "name": policy.name, "title": policy.title})
}

/// The specs that a pipeline is made of.
fn members<'p>(pipeline: &CompiledPolicy, all: &'p [CompiledPolicy]) -> Vec<&'p CompiledPolicy> {
    pipeline.spec_ids().filter_map(|id| markdown::find(all, id)).collect()
}

/// The policies that the spec names, and then others of its app.
fn related(policy: &CompiledPolicy, all: &[CompiledPolicy]) -> Vec<Value> {
    let named = policy.docs.related.iter().filter_map(|id| markdown::find(all, id));
    let of_app = all[all.partition_point(|other| other.app < policy.app)..]
        .iter()
        .take_while(|other| other.app == policy.app);
    let others =
        of_app.filter(|other| other.name != policy.name && !policy.docs.related.contains(&other.id()));
    named.chain(others.take(MOST_NEIGHBOURS)).map(link).collect()
}
