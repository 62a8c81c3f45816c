//! Lists the manual's pages, so that a new file in `docs/` is served without being named anywhere.

use std::fmt::Write;
use std::path::Path;
use std::{env, error, fs};

fn main() -> Result<(), Box<dyn error::Error>> {
    // `cargo package` follows the link `docs`. A checkout on Windows may have made it a plain file.
    let folder = if Path::new("docs").is_dir() { "docs" } else { "../../docs" };
    println!("cargo::rerun-if-changed={folder}");

    let mut pages = String::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".md"));
        if let Some(name) = name.filter(|name| !name.starts_with('.')) {
            writeln!(pages, "({name:?}, {:?}),", fs::read_to_string(&path)?)?;
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("docs.rs"), format!("&[{pages}]"))?)
}
