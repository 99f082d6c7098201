//! Schemas and values drawn from bytes, shared by a property test and a fuzz target.
//!
//! Both draw on the same few keys and scalars, so that values are often valid, or nearly.

use jsofar::{Parser, Schema};
use serde_json::{Value, json};

use super::promises::pieces;

const KEYS: [&str; 4] = ["a", "b", "ab", ""];
const SCALARS: [&str; 18] = [
    "null",
    "true",
    "false",
    "0",
    "-0",
    "1",
    "1.0",
    "2",
    "2.5",
    "-3e0",
    "9007199254740993",
    "9007199254740992.0",
    r#""""#,
    r#""a""#,
    r#""ab""#,
    r#""b""#,
    r#""\ud83c\udfa8é""#,
    "1.99999999999999999999",
];
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const DRAFTS: [&str; 4] = [
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2019-09/schema",
    "https://json-schema.org/draft/2020-12/schema",
];

struct Dice<'a>(std::slice::Iter<'a, u8>);

impl Dice<'_> {
    fn below(&mut self, sides: usize) -> usize {
        self.0.next().map_or(0, |&byte| usize::from(byte) % sides)
    }

    fn pick(&mut self, options: &[&'static str]) -> &'static str {
        options[self.below(options.len())]
    }

    fn several<T>(&mut self, at_least: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..at_least + self.below(3)).map(|_| make(self)).collect()
    }

    fn keys(&mut self) -> Vec<&'static str> {
        let bits = self.below(16);
        KEYS.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, key)| *key).collect()
    }

    fn text(&mut self, depth: usize) -> String {
        match self.below(if depth == 0 { 1 } else { 4 }) {
            0 | 1 => self.pick(&SCALARS).to_owned(),
            2 => format!("[{}]", self.several(0, |dice| dice.text(depth - 1)).join(", ")),
            _ => format!(
                "{{{}}}",
                self.keys()
                    .iter()
                    .map(|key| format!("\"{key}\": {}", self.text(depth - 1)))
                    .collect::<Vec<_>>()
                    .join(",")
            ),
        }
    }

    fn value(&mut self, depth: usize) -> Value {
        self.text(depth).parse().unwrap()
    }

    fn schema(&mut self, depth: usize) -> Value {
        if depth == 0 {
            return [json!({}), json!({}), json!(true), json!(false), json!({"$ref": "#/definitions/leaf"})]
                [self.below(5)]
            .clone();
        }
        self.several(0, |dice| dice.keyword(depth - 1)).into_iter().collect()
    }

    fn keyword(&mut self, depth: usize) -> (&'static str, Value) {
        let sizes = ["maxLength", "minLength", "maxItems", "minItems", "maxProperties", "minProperties"];
        match self.below(16) {
            0 => ("type", json!(self.pick(&TYPES))),
            1 => ("type", json!(TYPES[self.below(4)..][..4])),
            2 => ("enum", json!(self.several(1, |dice| dice.value(1)))),
            3 => ("const", self.value(1)),
            4 => (self.pick(&sizes), json!(self.below(3))),
            5 => (
                self.pick(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]),
                SCALARS[3 + self.below(9)].parse().unwrap(),
            ),
            6 | 7 => ("properties", self.keys().into_iter().map(|key| (key, self.schema(depth))).collect()),
            8 => ("required", json!(self.keys())),
            9 => {
                (self.pick(&["additionalProperties", "items", "additionalItems", "not"]), self.schema(depth))
            }
            10 => (self.pick(&["prefixItems", "items"]), json!(self.several(1, |dice| dice.schema(depth)))),
            11 | 12 => {
                (self.pick(&["anyOf", "oneOf", "allOf"]), json!(self.several(1, |dice| dice.schema(depth))))
            }
            13 => ("patternProperties", json!({"^a": self.schema(depth)})),
            14 => (self.pick(&["items", "additionalProperties"]), json!({"$ref": "#"})),
            _ => ("$ref", json!("#/definitions/leaf")),
        }
    }
}

/// Returns, for each value tried, whether it was valid and whether an early verdict came.
pub fn early_verdicts_raise_no_false_alarm(entropy: &[u8], sizes: &[u8]) -> Vec<(bool, bool)> {
    let mut dice = Dice(entropy.iter());
    let mut source = dice.several(1, |dice| dice.keyword(2)).into_iter().collect::<Value>();
    // With two alternatives for every value, a watch never takes its fast path.
    let mut doubled = json!({"anyOf": [source, source]});
    let leaf = json!({"type": TYPES[dice.below(4)..][..4], "maxLength": 1, "maximum": 1});
    let draft = DRAFTS.get(dice.below(8));
    for root in [&mut source, &mut doubled] {
        root["definitions"] = json!({"leaf": leaf});
        draft.into_iter().for_each(|draft| root["$schema"] = json!(draft));
    }
    let (Ok(schema), Ok(doubled)) = (Schema::new(&source), Schema::new(&doubled)) else { return Vec::new() };
    let try_one = |text: String| {
        let (mut parser, mut watch, mut plain) = (Parser::new(), schema.watch(), doubled.watch());
        for piece in pieces(text.as_bytes(), sizes) {
            parser.push_bytes(piece).unwrap();
            let (fast, plain) = (watch.update(&parser), plain.update(&parser));
            assert!(
                fast.is_some() || plain.is_none(),
                "the fast path is late for {text} and {source}: {plain:?}"
            );
        }
        let verdict = schema.check(parser.finish().unwrap());
        let early = watch.update(&parser);
        assert!(verdict.is_err() || early.is_none(), "{text} fits {source}, but: {early:?}");
        assert_eq!(
            early.is_some(),
            schema.watch().update(&parser).is_some(),
            "cuts matter for {text} and {source}"
        );
        (verdict.is_ok(), early.is_some())
    };
    (0..8).map(|_| dice.text(3)).map(try_one).collect()
}

/// The issues of a call to a tool, in a namespace or not. An early verdict must be no false alarm.
pub fn issues_of_call(
    tools: &jsofar::Tools,
    namespace: Option<&str>,
    name: &str,
    text: &str,
) -> jsofar::Issues {
    let mut predictor = jsofar::Predictor::new().with_tools(tools.clone());
    predictor.start(0, name).unwrap();
    if let Some(namespace) = namespace {
        predictor.set_namespace(0, namespace).unwrap();
    }
    let early = predictor.push(0, text).unwrap().verdict().cloned();
    let is_ready = predictor.finish(0).is_ok();
    assert!(early.is_none() || !is_ready, "a false alarm: {early:?}");
    predictor.call(0).unwrap().issues().clone()
}

/// The declared tools, as a model that calls another is told them.
pub fn names_of(tools: &jsofar::Tools) -> String {
    let issues = issues_of_call(tools, None, "no such tool", "{}");
    issues[0].detail().split_once("the tools are: ").unwrap().1.to_owned()
}
