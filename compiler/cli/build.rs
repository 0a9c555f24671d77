//! Embeds the catalogue, which `init --from` copies from. `catalogue` is a link to `specs`, so
//! that a package of this crate holds it too.

use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=catalogue");
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("catalogue");
    let mut entries = String::new();
    for entry in walkdir::WalkDir::new(&root).min_depth(2).max_depth(2).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|ending| ending == "yaml") {
            let id = path.strip_prefix(&root)?.with_extension("").to_string_lossy().replace('\\', "/");
            entries += &format!("({id:?}, include_str!({path:?})),");
        }
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("catalogue.rs"), format!("&[{entries}]"))?)
}
