//! Translates the constants and enums of `src/reader/protocol.ts` to Rust, so that they are written once.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const SOURCE: &str = "../src/reader/protocol.ts";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let source = fs::read_to_string(SOURCE)?;
    let code: String = source.lines().filter(|line| !line.trim_start().starts_with('/')).collect();
    let items: Option<String> = code.split("export const ").skip(1).map(translated).collect();
    let items = items.ok_or("protocol.ts may hold only constants and enums without values")?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("protocol.rs"), items)?)
}

fn translated(item: &str) -> Option<String> {
    let Some(item) = item.strip_prefix("enum ") else {
        let (name, value) = item.split_once('=')?;
        return Some(format!("pub const {name}: usize = {value}\n"));
    };
    let (name, variants) = item.trim_end().strip_suffix('}')?.split_once('{')?;
    let variants = variants.split(',').map(str::trim).filter(|variant| !variant.is_empty());
    let paths: Vec<_> = variants.clone().map(|variant| format!("Self::{variant}")).collect();
    let (variants, paths) = (variants.collect::<Vec<_>>().join(","), paths.join(","));
    (!variants.contains('=')).then(|| {
        format!(
            "#[derive(Clone, Copy)] pub enum {name} {{ {variants} }}
            impl {name} {{ #[allow(dead_code)] pub const ALL: &[Self] = &[{paths}]; }}\n"
        )
    })
}
