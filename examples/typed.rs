//! Your own struct after every delta, and a strict one at the end.

use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Unit {
    Celsius,
    Kelvin,
}

#[derive(Debug, Deserialize)]
struct Forecast<'a> {
    city: Option<&'a str>,
    unit: Option<Unit>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut parser = jsofar::Parser::new();
    for delta in [r#"{"city": "Zü"#, r#"rich", "unit": "cel"#, r#"sius"}"#] {
        parser.push(delta)?;
        if let Some(Forecast { city, unit }) =
            parser.value().map(|value| value.read_so_far()).transpose()?.flatten()
        {
            println!("{city:?} in {unit:?}");
        }
    }
    println!("run it with {:?}", Forecast::deserialize(parser.finish()?)?);
    Ok(())
}
