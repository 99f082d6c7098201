//! The functions that JavaScript calls.

// Safety: exporting a name is unsafe only where it may clash, and these are linked with no other code.
#![allow(unsafe_code)]

use std::cell::RefCell;

use crate::handles::Handles;
use crate::operations::Output;

/// As `INPUT_UNITS` in `src/module.ts`.
const INPUT_UNITS: usize = 1 << 14;

struct Module {
    input: Vec<u16>,
    text: String,
    output: Output,
    #[cfg(feature = "parser")]
    parsers: Handles<crate::parser::Parser>,
    #[cfg(feature = "reader")]
    staged: Vec<u8>,
    #[cfg(feature = "reader")]
    sessions: Handles<crate::session::Session>,
}

thread_local! {
    static MODULE: RefCell<Module> = const {
        RefCell::new(Module {
            input: Vec::new(),
            text: String::new(),
            output: Output::new(),
            #[cfg(feature = "parser")]
            parsers: Handles::new(),
            #[cfg(feature = "reader")]
            staged: Vec::new(),
            #[cfg(feature = "reader")]
            sessions: Handles::new(),
        })
    };
}

#[unsafe(no_mangle)]
extern "C" fn input() -> *mut u16 {
    MODULE.with_borrow_mut(|module| {
        module.input.resize(INPUT_UNITS, 0);
        module.input.as_mut_ptr()
    })
}

#[unsafe(no_mangle)]
extern "C" fn output() -> *const u16 {
    MODULE.with_borrow(|module| module.output.words.as_ptr())
}

#[cfg(feature = "parser")]
mod of_parsers {
    use jsofar::{DuplicateKeys, Options};

    use super::{MODULE, Module};
    use crate::parser::{NOTHING, Parser};

    /// A limit below 0 is the default.
    #[unsafe(no_mangle)]
    extern "C" fn parser_new(
        lenient: bool,
        last_key_wins: bool,
        max_depth: f64,
        max_text_bytes: f64,
    ) -> usize {
        let mut options = Options::new().lenient(lenient);
        options = if last_key_wins { options.duplicate_keys(DuplicateKeys::Last) } else { options };
        options = if max_depth < 0.0 { options } else { options.max_depth(max_depth as usize) };
        options =
            if max_text_bytes < 0.0 { options } else { options.max_text_bytes(max_text_bytes as usize) };
        MODULE.with_borrow_mut(|module| module.parsers.insert(Parser::new(options)))
    }

    #[unsafe(no_mangle)]
    extern "C" fn parser_push(handle: usize, len: usize) -> u32 {
        MODULE.with_borrow_mut(|Module { parsers, input, text, output, .. }| {
            parsers.get(handle).map_or(NOTHING, |parser| parser.push_units(&input[..len], text, output))
        })
    }

    #[unsafe(no_mangle)]
    extern "C" fn parser_push_bytes(handle: usize, len: usize) -> u32 {
        MODULE.with_borrow_mut(|Module { parsers, input, output, .. }| {
            parsers.get(handle).map_or(NOTHING, |parser| parser.push_bytes(&input[..len], output))
        })
    }

    #[unsafe(no_mangle)]
    extern "C" fn parser_finish(handle: usize) -> u32 {
        MODULE.with_borrow_mut(|module| {
            module.parsers.get(handle).map_or(NOTHING, |parser| parser.finish(&mut module.output))
        })
    }

    #[unsafe(no_mangle)]
    extern "C" fn parser_is_complete(handle: usize) -> bool {
        MODULE.with_borrow_mut(|module| {
            module.parsers.get(handle).is_some_and(|parser| parser.core.is_complete())
        })
    }

    #[unsafe(no_mangle)]
    extern "C" fn parser_free(handle: usize) {
        MODULE.with_borrow_mut(|module| module.parsers.remove(handle));
    }
}

#[cfg(feature = "reader")]
mod of_sessions {
    use jsofar_bindings::Failure;

    use super::{MODULE, Module};
    use crate::session::Session;

    /// Adds the input to what the next call will take.
    #[unsafe(no_mangle)]
    extern "C" fn stage(len: usize, is_bytes: bool) {
        MODULE.with_borrow_mut(|Module { input, text, staged, .. }| {
            if is_bytes {
                return staged.extend(input[..len].iter().map(|&byte| byte as u8));
            }
            text.clear();
            crate::input::decode(&input[..len], text);
            staged.extend(text.as_bytes());
        });
    }

    /// Writes the reply or the failure, and says which.
    fn reply(work: impl FnOnce(&mut Module, &[u8]) -> Result<String, Failure>) -> bool {
        MODULE.with_borrow_mut(|module| {
            let staged = std::mem::take(&mut module.staged);
            let outcome = work(module, &staged).map_err(|failure| failure.to_json());
            let (Ok(text) | Err(text)) = &outcome;
            module.output.words.clear();
            module.output.text(text);
            outcome.is_ok()
        })
    }

    #[unsafe(no_mangle)]
    extern "C" fn session_new(is_reader: bool) -> bool {
        reply(|module, settings| {
            Ok(module
                .sessions
                .insert(Session::new(is_reader, &String::from_utf8_lossy(settings))?)
                .to_string())
        })
    }

    #[unsafe(no_mangle)]
    extern "C" fn session_run(handle: usize) -> bool {
        reply(|module, staged| {
            let mut parts = staged.splitn(2, |&byte| byte == b'\n');
            let command = serde_json::from_slice(parts.next().unwrap_or_default())?;
            module
                .sessions
                .get(handle)
                .map_or(Ok(String::new()), |session| session.run(&command, parts.next().unwrap_or_default()))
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
}
