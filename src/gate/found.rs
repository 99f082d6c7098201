//! The tools that a response itself found by tool search.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use super::judge::{Judge, ToolName, ToolNames};

#[derive(Clone, Debug, Default)]
pub(crate) struct FoundTools(BTreeMap<String, Namesakes>);

/// The found tools of one name. Most are never called, so they are compiled only on demand.
#[derive(Clone, Debug, Default)]
struct Namesakes {
    /// Each one's namespace, and its declaration as JSON.
    declarations: BTreeSet<(Option<String>, String)>,
    judge: OnceLock<Arc<dyn Judge>>,
}

impl FoundTools {
    /// Says whether it is new.
    #[cfg_attr(not(feature = "reader"), allow(dead_code, reason = "only a reader sees a search"))]
    pub fn add(&mut self, tool: ToolName<'_>, declaration: &str) -> bool {
        let namesakes = self.0.entry(tool.name.to_owned()).or_default();
        namesakes.judge.take();
        namesakes.declarations.insert((tool.namespace.map(str::to_owned), declaration.to_owned()))
    }

    pub fn judge_of(&self, name: &str) -> Option<&dyn Judge> {
        let namesakes = self.0.get(name)?;
        Some(&**namesakes.judge.get_or_init(|| namesakes.compile(name)))
    }
}

impl Namesakes {
    #[cfg(not(feature = "schema"))]
    fn compile(&self, name: &str) -> Arc<dyn Judge> {
        Arc::new(ToolNames { names: vec![name.to_owned()], schemas: None })
    }

    #[cfg(feature = "schema")]
    fn compile(&self, _: &str) -> Arc<dyn Judge> {
        let in_namespaces = self.declarations.iter().map(|(namespace, json)| {
            format!(r#"{{"type":"namespace","name":{},"tools":[{json}]}}"#, serde_json::json!(namespace))
        });
        match format!("[{}]", in_namespaces.collect::<Vec<_>>().join(",")).parse::<super::Tools>() {
            Ok(tools) => Arc::new(tools),
            // What cannot be read declares nothing.
            Err(_) => Arc::new(ToolNames { names: Vec::new(), schemas: None }),
        }
    }
}
