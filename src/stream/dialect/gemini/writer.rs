//! Turning `partialArgs`, which are values at paths, into JSON text as they come.

use std::collections::HashSet;

use super::json_path::{self, Selector};
use super::reordered::Tree;
use crate::json::{Document, clip, plain_run, write_string};
use crate::stream::assembly::{Assembler, CallRef, Piece};

pub(super) enum Leaf<'a> {
    Text(Piece<'a>),
    Literal(&'a str),
}

#[derive(Debug, Default)]
pub(super) struct Writer {
    /// The path of the last value, with the keys that each object on it has had.
    path: Vec<(Selector, HashSet<String>)>,
    /// The last path as it was spelled, since a long string repeats it with every piece.
    spelling: String,
    in_string: bool,
    /// Takes over once a path returns to a value that the text has left behind.
    tree: Option<Tree>,
}

impl Writer {
    pub fn has_begun(&self) -> bool {
        !self.path.is_empty()
    }

    /// Whether this is the path of the string that is being written.
    pub fn continues(&self, spelling: &str) -> bool {
        self.in_string && self.spelling == spelling
    }

    pub fn write(&mut self, spelling: &str, leaf: Leaf<'_>, call: CallRef, out: &mut Assembler) {
        if let Leaf::Text(piece) = &leaf
            && self.continues(spelling)
        {
            return append_to_string(call, piece.clone(), out);
        }
        // Past its limit the call is refused already, and its keys need not be remembered.
        if out.tool_call(call).raw_arguments().len() > out.options.max_text_bytes {
            return;
        }
        let path = json_path::parse(spelling).filter(|path| matches!(path.first(), Some(Selector::Key(_))));
        let Some(path) = path else {
            return out.spoil(call, format!("the jsonPath \"{}\" names no argument", clip(spelling, 120)));
        };
        if path.len() > out.options.max_depth {
            return out.spoil_by_depth(call);
        }
        if self.spelling != spelling {
            out.end_pieces(call);
            spelling.clone_into(&mut self.spelling);
        }
        let (is_string, value) = match leaf {
            Leaf::Text(piece) => (true, escaped(&out.stitch(call, piece))),
            Leaf::Literal(literal) => (false, literal.to_owned()),
        };
        if self.tree.is_none()
            && let Some(mut text) = self.move_to(&path)
        {
            self.in_string = is_string;
            text.extend([if is_string { "\"" } else { "" }, &value]);
            return out.append(call, &text);
        }
        out.charge_entry(path.len() * size_of::<Tree>() + spelling.len() + value.len());
        let tree = self.tree.take().unwrap_or_else(|| {
            let so_far = out.tool_call(call).raw_arguments().to_owned() + &self.closers();
            // A text that has failed gives a tree that nothing fits.
            Document::parse_with(&so_far, out.options)
                .map_or(Tree::Literal(so_far), |document| document.value().into())
        });
        self.in_string = false;
        if !self.tree.insert(tree).set(&path, is_string, &value) {
            out.spoil(
                call,
                format!(
                    "the value at \"{}\" contradicts an earlier one, or leaves a gap",
                    clip(spelling, 120)
                ),
            );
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
        if self.has_begun() { self.closers_below(0) } else { "{}".to_owned() }
    }

    pub fn close(self, call: CallRef, out: &mut Assembler) {
        match &self.tree {
            Some(tree) => out.replace(call, &tree.to_string()),
            None => out.append(call, &self.closers()),
        }
    }
}

pub fn append_to_string(call: CallRef, piece: Piece<'_>, out: &mut Assembler) {
    let text = out.stitch(call, piece);
    if plain_run(text.as_bytes()) == text.len() {
        out.append(call, &text)
    } else {
        out.append(call, &escaped(&text))
    }
}

/// A string's JSON spelling, without its quotes.
pub(super) fn escaped(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    // Writing to a `String` cannot fail.
    let _ = write_string(&mut quoted, text);
    quoted.pop();
    quoted.remove(0);
    quoted
}
