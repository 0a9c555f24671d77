//! Names that are worth trying on a list of tools.

use gatewright_policy::{NameKind, ToolList};

/// A name or two for each entry of the list, whatever its `except` says.
pub fn sample_names(tools: &ToolList) -> Vec<String> {
    let server = tools.servers.first().map_or(String::new(), |server| format!("{server}-"));
    let forms = |(kind, name): &(NameKind, String)| match kind {
        NameKind::Exact => vec![name.clone()],
        NameKind::Suffix => vec![name.clone(), format!("zq-{name}")],
        NameKind::Prefix => vec![name.clone(), format!("{name}-zq")],
        NameKind::Word => vec![name.clone(), format!("zq-{name}-zq")],
        NameKind::Glob => ["", "zq"]
            .map(|text| name.replace('*', text).replace('?', "z"))
            .into_iter()
            .filter(|name| !name.is_empty())
            .collect(),
    };
    tools.names.iter().flat_map(forms).map(|name| format!("{server}{name}")).collect()
}
