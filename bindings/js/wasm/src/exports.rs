//! The functions that JavaScript calls.

// Safety: exporting a name is unsafe only where it may clash, and these are linked with no other code.
#![allow(unsafe_code)]

use std::cell::RefCell;

use jsofar_bindings::Failure;

use crate::handles::Handles;
use crate::operations::Output;
use crate::protocol::{INPUT_BYTES, Outcome};
use crate::session::{Request, Session, as_text};

struct Module {
    input: Vec<u8>,
    /// What has come before the input, if one did not hold it all.
    staged: Vec<u8>,
    output: Output,
    sessions: Handles<Session>,
}

thread_local! {
    static MODULE: RefCell<Module> = const {
        RefCell::new(Module { input: Vec::new(), staged: Vec::new(), output: Output::new(), sessions: Handles::new() })
    };
}

#[unsafe(no_mangle)]
extern "C" fn input() -> *mut u8 {
    MODULE.with_borrow_mut(|module| {
        module.input.resize(INPUT_BYTES, 0);
        module.input.as_mut_ptr()
    })
}

#[unsafe(no_mangle)]
extern "C" fn output() -> *const u16 {
    MODULE.with_borrow(|module| module.output.words.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn stage(len: usize) {
    MODULE.with_borrow_mut(|Module { input, staged, .. }| staged.extend_from_slice(&input[..len]));
}

fn reply(len: usize, work: impl FnOnce(&mut Handles<Session>, &[u8]) -> Result<String, Failure>) -> u32 {
    MODULE.with_borrow_mut(|Module { input, staged, output, sessions }| {
        let outcome = if staged.is_empty() {
            work(sessions, &input[..len])
        } else {
            staged.extend_from_slice(&input[..len]);
            work(sessions, &std::mem::take(staged))
        };
        let (kind, text) = match outcome {
            Ok(text) if text.is_empty() => return Outcome::NoReply as u32,
            Ok(text) => (Outcome::Reply, text),
            Err(failure) => (Outcome::Failure, failure.to_json()),
        };
        output.words.clear();
        output.text(&text);
        kind as u32
    })
}

/// The input is a turn's questions, and then the results.
#[unsafe(no_mangle)]
extern "C" fn tool_results(questions_len: usize, len: usize) -> u32 {
    reply(len, |_, bytes| {
        let (questions, results) = bytes.split_at(questions_len);
        jsofar_bindings::tool_results(as_text(questions)?, as_text(results)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn session_new(kind: u8, len: usize) -> u32 {
    reply(len, |sessions, settings| {
        Ok(sessions.insert(Session::new(kind, &String::from_utf8_lossy(settings))?).to_string())
    })
}

/// A call is named by an `index` that is not negative, or else by the first `id_len` bytes of the input.
#[unsafe(no_mangle)]
extern "C" fn session_run(handle: usize, command: u8, index: f64, id_len: usize, len: usize) -> u32 {
    reply(len, |sessions, bytes| {
        let (id, payload) = bytes.split_at(id_len);
        let request = Request { command, index: (index >= 0.0).then_some(index as usize), id, payload };
        sessions.get(handle).map_or(Ok(String::new()), |session| session.run(request))
    })
}

#[unsafe(no_mangle)]
extern "C" fn session_tell_state(handle: usize) -> usize {
    MODULE.with_borrow_mut(|module| {
        module.output.words.clear();
        module.sessions.get(handle).map_or(0, |session| session.tell_state(&mut module.output))
    })
}

#[unsafe(no_mangle)]
extern "C" fn session_free(handle: usize) {
    MODULE.with_borrow_mut(|module| module.sessions.remove(handle));
}
