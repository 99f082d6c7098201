//! The parser's promises as checks on any input, shared by the property tests and the fuzz targets.

use jsofar::testing::Checker;
use jsofar::{
    Change, DuplicateKeys, Error, ErrorKind, Kind, Mirror, Options, Parser, Partial, Path, Segment,
};
use serde_json::Value;

/// Cuts `text` into pieces of the given sizes, taken in a cycle.
pub fn pieces<'a>(text: &'a [u8], sizes: &[u8]) -> Vec<&'a [u8]> {
    let mut sizes = sizes.iter().map(|&size| usize::from(size).max(1)).cycle();
    let (mut rest, mut pieces) = (text, Vec::new());
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(sizes.next().unwrap_or(1).min(rest.len()));
        pieces.push(piece);
        rest = after;
    }
    pieces
}

/// Takes the `&str` route where it can, so that both entry points are tried.
pub fn feed(parser: &mut Parser, piece: &[u8]) -> Result<(), Error> {
    match std::str::from_utf8(piece) {
        Ok(text) => parser.push(text),
        Err(_) => parser.push_bytes(piece),
    }
}

pub fn options_from(bits: u8) -> Options {
    let duplicates = if bits & 1 == 0 { DuplicateKeys::Reject } else { DuplicateKeys::Last };
    let options = Options::new().duplicate_keys(duplicates).lenient(bits & 2 != 0);
    if bits & 12 == 12 { options.max_depth(3).max_text_bytes(usize::from(bits)) } else { options }
}

/// Promise 5.
pub fn agrees_with_serde_json(text: &[u8]) {
    let mut parser = Parser::with_options(Options::new().duplicate_keys(DuplicateKeys::Last));
    let ours = parser.push_bytes(text).and_then(|()| parser.finish().map(Partial::to_value));
    // Tolerated: serde_json gives its private marker keys a meaning of their own.
    if parser.value().is_some_and(|value| value.to_string().contains("$serde_json::private::")) {
        return;
    }
    match (ours, serde_json::from_slice::<Value>(text)) {
        (Ok(ours), Ok(theirs)) => {
            assert_eq!(ours, theirs);
            let value = parser.value().unwrap();
            assert_eq!(serde_json::from_str::<Value>(&value.to_string()).unwrap(), theirs);
            assert_eq!(serde_json::from_str::<Value>(&format!("{value:#}")).unwrap(), theirs);
            assert_eq!(serde_json::to_value(value).unwrap(), theirs);
        }
        (Err(ours), Err(theirs)) => {
            // serde_json judges a number at the end of the text, which a later exponent could still save.
            let is_cut_off = theirs.is_eof() || theirs.to_string().contains("number");
            assert!(ours.kind() != ErrorKind::CutOff || is_cut_off, "{ours} against {theirs}");
        }
        // Tolerated: with `arbitrary_precision`, serde_json takes numbers beyond f64.
        (Err(ours), Ok(_))
            if ours.kind() == ErrorKind::NumberOutOfRange && "1e999".parse::<Value>().is_ok() => {}
        (ours, theirs) => panic!("{ours:?} against {theirs:?}"),
    }
}

/// Promises 3 and 4.
pub fn cuts_do_not_matter(text: &[u8], sizes: &[u8], options: Options) {
    let outcome = |pieces: Vec<&[u8]>| {
        let (mut parser, mut offset, mut first_error) = (Parser::with_options(options), 0, None);
        for piece in pieces {
            let pushed = feed(&mut parser, piece).err();
            match (&first_error, pushed) {
                (None, Some(error)) => {
                    assert!(
                        (offset..offset + piece.len()).contains(&error.offset()),
                        "late or early: {error}"
                    );
                    first_error = Some(error);
                }
                (first, pushed) => assert_eq!(*first, pushed, "an error is sticky"),
            }
            offset += piece.len();
        }
        let was_complete = parser.is_complete();
        let error = parser.finish().err();
        assert!(!was_complete || error.is_none());
        (parser.value().map(|value| value.to_string()), error, parser.leniencies().to_vec(), was_complete)
    };
    let whole = outcome(vec![text]);
    assert_eq!(whole, outcome(pieces(text, sizes)));
    assert_eq!(whole, outcome(pieces(text, &[1])));
}

/// Promise 1, with `Mirror`, the view of completed values and the lookups held to the same value.
pub fn nothing_is_taken_back(text: &[u8], sizes: &[u8], lenient: bool) {
    let (mut parser, mut mirror) = (Parser::with_options(Options::new().lenient(lenient)), Mirror::new());
    let (mut whole, mut completed) = (Checker::new(), Checker::new());
    for piece in pieces(text, sizes).into_iter().map(Some).chain([None]) {
        let _ = match piece {
            Some(piece) => feed(&mut parser, piece),
            None => parser.finish().map(drop),
        };
        let now = parser.value().map(Partial::to_value);
        assert_eq!(mirror.update(&parser), now.as_ref());
        whole.see("", now.as_ref()).unwrap();
        completed
            .see("", parser.value().and_then(Partial::completed).map(Partial::to_value).as_ref())
            .unwrap();
    }
    parser.value().into_iter().for_each(lookups_agree);
}

fn lookups_agree(value: Partial<'_>) {
    for view in [Some(value), value.completed()].into_iter().flatten() {
        match view.kind() {
            Kind::Array => {
                assert_eq!(view.len(), view.elements().count());
                assert!(view.at(view.len()).is_none());
                assert!(
                    view.elements()
                        .enumerate()
                        .all(|(index, element)| view.at(index).unwrap().mark() == element.mark())
                );
            }
            Kind::Object => {
                assert_eq!(view.len(), view.entries().count());
                assert!(view.entries().all(|(key, member)| view.get(key).unwrap().mark() == member.mark()));
            }
            _ => {}
        }
    }
    value.elements().chain(value.entries().map(|(_, member)| member)).for_each(lookups_agree);
}

fn place<'v>(root: &'v mut Value, path: Path<'_>) -> &'v mut Value {
    path.segments().fold(root, |value, segment| match (value, segment) {
        (Value::Object(members), Segment::Key(key)) => members.entry(key).or_insert(Value::Null),
        (Value::Array(elements), Segment::Index(index)) => {
            if index == elements.len() {
                elements.push(Value::Null);
            }
            &mut elements[index]
        }
        (value, segment) => panic!("{segment:?} does not fit {value}"),
    })
}

pub fn apply(held: &mut Option<Value>, change: Change<'_>) {
    match change {
        Change::Restarted => *held = None,
        Change::Added { path, value, .. } | Change::Replaced { path, value, .. } => {
            let existed = held.as_ref().is_some_and(|held| held.pointer(&path.to_string()).is_some());
            assert_eq!(existed, matches!(change, Change::Replaced { .. }), "at {path}");
            *place(held.get_or_insert_default(), path) = value.to_value();
        }
        Change::Appended { path, text, .. } => match place(held.as_mut().unwrap(), path) {
            Value::String(string) => string.push_str(text),
            other => panic!("appended to {other}"),
        },
        Change::Completed { value, .. } => assert!(value.is_complete()),
        _ => unreachable!(),
    }
}

/// Changes rebuild the value from the last mark and from an old one, and complete the same paths.
pub fn changes_rebuild_the_value(text: &[u8], sizes: &[u8], options: Options) {
    let completions = |parser: &Parser, mark| -> Vec<String> {
        let completed =
            |change| if let Change::Completed { path, .. } = change { Some(path.to_string()) } else { None };
        parser.changes_since(mark).filter_map(completed).collect()
    };
    let (mut parser, mut mirror) = (Parser::with_options(options), Mirror::new());
    let (start, mut held, mut completed) = (parser.mark(), None, Vec::new());
    let mut old = (start, None);
    for (count, piece) in pieces(text, sizes).into_iter().enumerate() {
        let mark = parser.mark();
        let _ = feed(&mut parser, piece);
        parser.changes_since(mark).for_each(|change| apply(&mut held, change));
        completed.extend(completions(&parser, mark));
        assert_eq!(held, parser.value().map(Partial::to_value));
        assert_eq!(mark == parser.mark(), parser.changes_since(mark).next().is_none());
        if count % 5 == 4 {
            parser.changes_since(old.0).for_each(|change| apply(&mut old.1, change));
            assert_eq!((&old.1, mirror.update(&parser)), (&held, held.as_ref()));
            old.0 = parser.mark();
        }
    }
    assert_eq!(completed, completions(&parser, start));
    parser.value().into_iter().for_each(lookups_agree);
}

/// The register-wide paths for short deltas, in strings and in numbers, against serde_json.
pub fn short_deltas_agree_with_serde_json(body: &[u8], sizes: &[u8]) {
    for (before, after) in [("[\"é", "\"]"), ("[1", "]")] {
        let text = [before.as_bytes(), body, after.as_bytes(), &[b' '; 8]].concat();
        let (mut parser, mut mirror) = (Parser::new(), Mirror::new());
        for piece in pieces(&text, sizes) {
            let _ = feed(&mut parser, piece);
            let shown = parser.value().and_then(Partial::last).and_then(Partial::as_str);
            assert!(shown.is_none_or(|text| std::str::from_utf8(text.as_bytes()).is_ok()));
            mirror.update(&parser);
        }
        let ours = parser.finish().is_ok().then(|| mirror.update(&parser).cloned()).flatten();
        let theirs = serde_json::from_slice::<Value>(&text).ok();
        let is_tolerated = parser.error().is_some_and(|error| {
            matches!(error.kind(), ErrorKind::DuplicateKey | ErrorKind::NumberOutOfRange)
        });
        assert!(ours == theirs || is_tolerated || text.contains(&b'$'), "{ours:?} against {theirs:?}");
    }
}
