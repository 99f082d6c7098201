//! Runs the cases in `tests/cases`.

use std::collections::BTreeMap;

use jsofar::{Reader, Turn};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::wire::read_with;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    why: String,
    #[serde(default)]
    flags: Vec<String>,
    tools: Option<Value>,
    stream: String,
    expect: Expect,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Expect {
    /// Whether the turn has no issue; `null` allows either.
    ok: Option<bool>,
    /// The name and the arguments of each call that may run.
    calls: Vec<Value>,
    /// A code among the issues.
    issue: Option<String>,
    /// A code among the warnings.
    warning: Option<String>,
    /// Words in the issues of a turn that is not ok, or anywhere in the report of another.
    mentions: String,
    /// Fields of the first call's report.
    call: BTreeMap<String, Value>,
    history_has: Vec<String>,
    history_lacks: Vec<String>,
    /// The declaration of the tools is itself refused, with these words.
    declaration_error: Option<String>,
    /// Any other field equals that of the report. `answer` is the valid answer's value, or `null`.
    #[serde(flatten)]
    report: BTreeMap<String, Value>,
}

impl Case {
    fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|own| own == flag)
    }

    fn reader(&self) -> Result<Reader, String> {
        let reader = Reader::new().with_think_tags(self.has("think-tags"));
        let reader = if self.has("answer") { reader.with_answer("answer") } else { reader };
        #[cfg(feature = "schema")]
        if let Some(tools) = &self.tools {
            let tools = jsofar::Tools::new(tools).map_err(|error| error.to_string())?;
            return match tools.broken() {
                [error, ..] if !self.has("skip-broken-tools") => Err(error.to_string()),
                _ => Ok(reader.with_tools(tools)),
            };
        }
        Ok(reader)
    }

    fn check(&self) {
        let about = format!("{}: {}", self.name, self.why);
        match (self.reader(), &self.expect.declaration_error) {
            (Ok(reader), None) => self.expect.check(&read_with(&self.stream, || reader.clone()), &about),
            (Err(error), Some(words)) => assert!(error.contains(words), "{about}\n{error}"),
            (outcome, _) => panic!("{about}\nthe declaration gave {:?}", outcome.err()),
        }
    }
}

impl Expect {
    fn check(&self, turn: &Turn, about: &str) {
        let (mut report, history) = (json!(turn), json!(turn.history()).to_string());
        let about = format!("{about}\nreport: {report}\nhistory: {history}");
        assert!(self.ok.is_none_or(|ok| ok == turn.issues().is_empty()), "{about}");
        let ready = turn
            .calls()
            .filter_map(|call| Some(json!({"name": call.name(), "arguments": call.arguments()?.to_value()})));
        assert_eq!(ready.collect::<Vec<_>>(), self.calls, "{about}");
        for (code, found) in [(&self.issue, &turn.issues()[..]), (&self.warning, turn.warnings())] {
            assert!(
                code.iter().all(|code| found.iter().any(|each| each.code().to_string() == *code)),
                "{about}"
            );
        }
        let searched = if self.ok == Some(false) { &report["issues"] } else { &report };
        assert!(searched.to_string().contains(&self.mentions), "{about}");
        assert!(self.call.iter().all(|(field, value)| report["calls"][0][field] == *value), "{about}");
        assert!(self.history_has.iter().all(|words| history.contains(words)), "{about}");
        assert!(!self.history_lacks.iter().any(|words| history.contains(words)), "{about}");
        report["answer"] = json!(turn.answer().and_then(|answer| Some(answer.value()?.to_value())));
        for (field, value) in &self.report {
            assert_eq!(report.get(field), Some(value), "{field} of {about}");
        }
    }
}

macro_rules! files {
    ($($file:ident),*) => {$(
        #[test]
        fn $file() {
            let lines = include_str!(concat!("../cases/", stringify!($file), ".jsonl")).lines();
            let cases = lines.map(|line| serde_json::from_str::<Case>(line).unwrap());
            cases.filter(|case| cfg!(feature = "schema") || case.tools.is_none()).for_each(|case| case.check());
        }
    )*};
}

files!(quirks, faults, endings, requests, frameworks, free_text);
