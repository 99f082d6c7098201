//! A well-formed stream has its true result. With its events lost, repeated, moved or overwritten, and
//! its connection renewed, it still gives a sound turn.

#![no_main]

use jsofar::Reader;
use jsofar::testing::{Fault, ProviderStream};
use jsofar_fuzz::{settings, stream_promises};

type Edit<'a> = (u8, u8, u16, &'a str);

libfuzzer_sys::fuzz_target!(|input: (Vec<Edit<'_>>, ProviderStream)| {
    let (edits, stream) = input;
    let mut reader = Reader::new();
    stream.chunks().into_iter().try_for_each(|chunk| reader.push(chunk)).unwrap();
    stream_promises::has_its_true_result(&stream, &mut reader);

    let mut events = stream.events();
    for &(kind, event, place, text) in edits.iter().take(6) {
        let (at, other) = (usize::from(event) % events.len(), usize::from(place) % events.len());
        match kind % 4 {
            0 => events[at].clear(),
            1 => events.insert(other, events[at].clone()),
            2 => events.swap(at, other),
            _ => {
                let start = events[at].floor_char_boundary(usize::from(place) % (events[at].len() + 1));
                let end = events[at].floor_char_boundary(start + usize::from(kind / 16));
                events[at].replace_range(start..end, text);
            }
        }
    }
    let frames = events.iter().enumerate().map(|(id, event)| format!("id: {id}\ndata: {event}\n\n"));
    let body = frames.collect::<String>().into_bytes();
    let (bits, sizes) = settings(&body);
    stream_promises::any_bytes_give_a_sound_turn(&body, &sizes, bits);

    let (mut whole, mut resumed) = (Reader::new(), Reader::new());
    let _ = (whole.push(&body), resumed.push(&body[..body.len() * usize::from(bits) / 256]));
    let has_only_losses = edits.iter().all(|(kind, ..)| kind % 4 == 0) && whole.turn().dialect().is_some();
    // A new connection that holds a second response is a conflict.
    if has_only_losses && stream.fault() != Some(Fault::Restarted) && resumed.resume().is_some() {
        let _ = resumed.push(&body);
        assert_eq!(serde_json::json!(whole.finish()), serde_json::json!(resumed.finish()));
    }
});
