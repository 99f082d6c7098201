//! The parser alone: a value after every delta, and word of each finished field.

use jsofar::{Change, Parser};

fn main() -> Result<(), jsofar::Error> {
    let mut parser = Parser::new();
    for delta in [r#"{"ta"#, r#"sk": "wri"#, r#"te", "n": 12"#, r#"5, "done": f"#, "alse}"] {
        let mark = parser.mark();
        parser.push(delta)?;
        if let Some(value) = parser.value() {
            println!("{delta:<14} {value}");
        }
        for change in parser.changes_since(mark) {
            if let Change::Completed { path, .. } = change {
                println!("{:<14} finished {path:?}", "");
            }
        }
    }
    println!("run it with {}", parser.finish()?);
    Ok(())
}
