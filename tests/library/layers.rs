use std::path::Path;

const LAYERS: [&str; 8] = ["options", "journal", "json", "gate", "predict", "stream", "ui", "testing"];

fn source(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
        Err(_) => std::fs::read_to_string(path)
            .or_else(|_| std::fs::read_to_string(path.with_extension("rs")))
            .unwrap(),
    }
}

/// The words that follow `crate::` in a module's code.
fn imports(module: &str) -> Vec<String> {
    let source = source(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module));
    let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    code.flat_map(|line| line.split("crate::").skip(1))
        .map(|rest| rest.chars().take_while(char::is_ascii_alphabetic).collect())
        .collect()
}

#[test]
fn layers_import_only_downwards_and_the_gateway_only_public_names() {
    for (height, layer) in LAYERS.iter().enumerate() {
        assert_eq!(
            imports(layer).into_iter().find(|import| !LAYERS[..=height].contains(&import.as_str())),
            None,
            "{layer}"
        );
    }
    assert_eq!(imports("serve").into_iter().find(|import| LAYERS.contains(&import.as_str())), None);
}
