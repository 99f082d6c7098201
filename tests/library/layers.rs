//! Each module imports only from those that its parent lists before it.

use std::path::{Path, PathBuf};

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The modules that a file declares, in its order.
fn declared(file: &str) -> Vec<String> {
    let source = std::fs::read_to_string(src().join(file)).unwrap();
    let lines = source.lines().map(|line| line.trim_start_matches("pub(crate) ").trim_start_matches("pub "));
    lines.filter_map(|line| Some(line.strip_prefix("mod ")?.strip_suffix(';')?.to_owned())).collect()
}

/// Each path in a module and its children that starts with `crate` or `super`, as seen from the crate's root.
fn imports(module: &[&str]) -> Vec<Vec<String>> {
    let place = src().join(module.join("/"));
    let file = if place.is_dir() { place.join("mod.rs") } else { place.with_extension("rs") };
    let source = std::fs::read_to_string(&file).unwrap();
    let code = source.lines().take_while(|line| !line.starts_with("mod tests {"));
    let words = code
        .filter(|line| !line.trim_start().starts_with("//"))
        .flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter)));
    let resolve = |word: &str| {
        let parts: Vec<&str> = word.split("::").collect();
        let up = parts.iter().take_while(|part| **part == "super").count();
        let (kept, skipped) = if parts[0] == "crate" { (0, 1) } else { (module.len() - up, up) };
        module[..kept].iter().chain(&parts[skipped..]).map(|part| part.to_string()).collect()
    };
    let own = words.filter(|word| word.starts_with("crate::") || word.starts_with("super::")).map(resolve);
    let children = declared(file.to_str().unwrap());
    own.chain(children.iter().flat_map(|child| imports(&[module, &[child]].concat()))).collect()
}

fn import_only_downwards(parent: &[&str], layers: &[String]) {
    assert!(layers.len() > 5, "{layers:?}");
    for (height, layer) in layers.iter().enumerate() {
        for path in imports(&[parent, &[layer]].concat()) {
            let is_sibling = path.len() > parent.len() && path[..parent.len()] == *parent;
            assert!(
                !is_sibling || layers[..=height].contains(&path[parent.len()]),
                "{layer} imports {}",
                path.join("::")
            );
        }
    }
}

#[test]
fn layers_import_only_downwards_and_the_gateway_only_public_names() {
    let mut layers = declared("lib.rs");
    layers.retain(|layer| layer != "serve");
    import_only_downwards(&[], &layers);
    assert_eq!(imports(&["serve"]).into_iter().find(|path| layers.contains(&path[0])), None);
}

#[test]
fn the_stages_of_a_stream_import_only_downwards() {
    import_only_downwards(&["stream"], &declared("stream/mod.rs"));
}
