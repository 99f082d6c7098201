//! Turning values at paths, as in Vertex's `partialArgs`, into JSON text as they come.

mod json_path;
mod tree;

use std::collections::HashSet;

use serde::de::IgnoredAny;

use super::call_mut::CallMut;
use crate::gate::{Cause, Code, CutRisk, Issue};
use crate::json::{Document, clip, write_escaped};
use crate::stream::event::Leaf;
use json_path::Selector;
use tree::Tree;

#[derive(Clone, Debug, Default)]
pub(super) struct PathWriter {
    /// The path of the last value, with the keys that each object on it has had.
    path: Vec<(Selector, HashSet<String>)>,
    /// The last path as it was spelled, since a long string repeats it with every piece.
    spelling: String,
    in_string: bool,
    /// Whether the last piece promised another, and the paths that were left after such a promise.
    promised: (bool, HashSet<String>),
    /// Takes over once a path returns to a value that the text has left behind.
    tree: Option<Tree>,
    /// Holds the text that a value adds.
    text: String,
}

impl CallMut<'_> {
    pub fn add_value(&mut self, spelling: Option<&str>, value: Leaf<'_>, buffer: &mut String) {
        let mut writer = self.record_mut().paths.take().unwrap_or_default();
        writer.write(spelling, value, buffer, self);
        self.record_mut().paths = Some(writer);
    }

    /// Writes the closing brackets, if the arguments came by paths.
    pub fn close_paths(&mut self) {
        let Some(writer) = self.record_mut().paths.take() else { return };
        match &writer.tree {
            Some(tree) => self.replace(&tree.to_string()),
            None => self.append(&writer.closers()),
        }
        self.evidence().cut_risk = self.evidence().cut_risk.max(CutRisk::ClosedByServer);
        if let Some(path) =
            writer.promised.1.iter().chain(writer.promised.0.then_some(&writer.spelling)).min()
        {
            let detail = format!(
                "the call closed while the string at \"{}\" was marked willContinue",
                clip(path, 120)
            );
            self.refuse(Issue::new(Code::StreamIncomplete, "").because(Cause::CutOff, detail));
        }
    }
}

impl PathWriter {
    fn write(&mut self, spelling: Option<&str>, leaf: Leaf<'_>, buffer: &mut String, call: &mut CallMut<'_>) {
        let new_spelling = spelling.filter(|spelling| *spelling != self.spelling);
        if let Some(spelling) = new_spelling {
            call.end_pieces();
            let left = std::mem::replace(&mut self.spelling, spelling.to_owned());
            if self.promised.0 {
                call.builder.charge_entry(left.len());
                self.promised.1.insert(left);
            }
            self.promised.1.remove(spelling);
        }
        self.promised.0 = matches!(leaf, Leaf::String { continues: true, .. });
        self.text.clear();
        match leaf {
            Leaf::String { piece, .. } => push_escaped(&mut self.text, call.stitch(piece, buffer)),
            Leaf::Literal(literal) if is_scalar(literal) => self.text.push_str(literal),
            Leaf::Literal(_) => {
                return call.evidence().doubt("a value in partialArgs is no JSON number or boolean");
            }
        }
        let is_string = matches!(leaf, Leaf::String { .. });
        if is_string && self.in_string && new_spelling.is_none() {
            call.append(&self.text);
        } else if call.call().raw_arguments().len() <= call.builder.options.max_text_bytes {
            // Past its limit the call is refused already, and its keys need not be remembered.
            self.place(is_string, call);
        }
    }

    /// Puts the value in `text` at the path in `spelling`.
    fn place(&mut self, is_string: bool, call: &mut CallMut<'_>) {
        let (options, quoted) = (call.builder.options, clip(&self.spelling, 120).into_owned());
        let path = json_path::parse(&self.spelling, options.max_depth + 1);
        let Some(path) = path.filter(|path| matches!(path.first(), Some(Selector::Key(_)))) else {
            return call.evidence().doubt(format!("the jsonPath \"{quoted}\" names no argument"));
        };
        if path.len() > options.max_depth {
            let detail = format!("nesting is over the limit of {} (max_depth)", options.max_depth);
            return call.refuse(Issue::new(Code::LimitExceeded, detail));
        }
        call.builder.charge(size_of::<String>());
        if let Some(lead) = self.tree.is_none().then(|| self.move_to(&path)).flatten() {
            self.in_string = is_string;
            return call.append(&[&*lead, if is_string { "\"" } else { "" }, &self.text].concat());
        }
        call.builder.charge_entry(path.len() * size_of::<Tree>() + self.spelling.len() + self.text.len());
        let tree = self.tree.take().unwrap_or_else(|| {
            let so_far = call.call().raw_arguments().to_owned() + &self.closers();
            // A text that has failed gives a tree that nothing fits.
            let Ok(document) = Document::parse_with(&so_far, options) else { return Tree::Literal(so_far) };
            call.builder.charge(document.value().end() as usize * size_of::<Tree>());
            if call.builder.exceeded.is_some() { Tree::Literal(so_far) } else { document.value().into() }
        });
        self.in_string = false;
        if !self.tree.insert(tree).set(&path, is_string, &self.text) {
            call.evidence()
                .doubt(format!("the value at \"{quoted}\" contradicts an earlier one, or leaves a gap"));
        }
    }

    /// The text that leads from the last value to `next`; `None` if no text can.
    fn move_to(&mut self, next: &[Selector]) -> Option<String> {
        let shared = self.path.iter().zip(next).take_while(|((held, _), next)| held == *next).count();
        let (step, deeper) = next.get(shared..)?.split_first()?;
        let follows = match (self.path.get(shared), step) {
            (Some((Selector::Index(last), _)), Selector::Index(index)) => *index == last + 1,
            (Some((Selector::Key(_), keys)), Selector::Key(key)) => !keys.contains(key),
            _ => self.path.is_empty(),
        };
        if !follows || deeper.iter().any(|step| matches!(step, Selector::Index(1..))) {
            return None;
        }
        let mut text = self.closers_below(shared + 1);
        text.push(if self.path.is_empty() { '{' } else { ',' });
        let mut keys = self.path.drain(shared..).next().map(|(_, keys)| keys).unwrap_or_default();
        for (depth, step) in next.iter().enumerate().skip(shared) {
            if depth > shared {
                text.push(if matches!(step, Selector::Key(_)) { '{' } else { '[' });
            }
            if let Selector::Key(key) = step {
                keys.insert(key.clone());
                text.extend(["\"", &escaped(key), "\":"]);
            }
            self.path.push((step.clone(), std::mem::take(&mut keys)));
        }
        Some(text)
    }

    fn closers_below(&self, depth: usize) -> String {
        let brackets = self
            .path
            .iter()
            .skip(depth)
            .rev()
            .map(|(step, _)| if matches!(step, Selector::Key(_)) { '}' } else { ']' });
        self.in_string.then_some('"').into_iter().chain(brackets).collect()
    }

    fn closers(&self) -> String {
        if self.path.is_empty() { "{}".to_owned() } else { self.closers_below(0) }
    }
}

fn is_scalar(literal: &str) -> bool {
    !literal.starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(literal).is_ok()
}

/// A string's JSON spelling, without its quotes.
fn escaped(text: &str) -> String {
    let mut spelling = String::new();
    push_escaped(&mut spelling, text);
    spelling
}

#[inline]
pub(super) fn push_escaped(spelling: &mut String, text: &str) {
    // Writing to a `String` cannot fail.
    let _ = write_escaped(spelling, text);
}
