//! What the manual must cover.

/// The quoted names that follow `sign` at the ends of the lines of a source file's first block.
fn names<'a>(source: &'a str, block: &str, sign: &str) -> Vec<&'a str> {
    let (_, rest) = source.split_once(block).unwrap();
    let lines = rest.lines().take_while(|line| *line != "    }");
    let names: Vec<_> = lines.filter_map(|line| line.split_once(sign)?.1.strip_suffix("\",")).collect();
    assert!(!names.is_empty());
    names
}

const TROUBLESHOOTING: &str = include_str!("../../docs/troubleshooting.md");

#[test]
fn each_issue_code_has_one_entry() {
    let mut codes = names(include_str!("../../src/gate/code.rs"), "    Code {", " = \"");
    let mut entries: Vec<_> =
        TROUBLESHOOTING.lines().filter_map(|line| line.strip_prefix("### `")?.strip_suffix('`')).collect();
    codes.sort_unstable();
    entries.sort_unstable();
    assert_eq!(entries, codes);
}

#[test]
fn each_kind_of_parse_error_has_a_row() {
    for kind in names(include_str!("../../src/json/error.rs"), "fn as_str", " => \"") {
        assert!(TROUBLESHOOTING.contains(&format!("\n| `{kind}` |")), "{kind}");
    }
}
