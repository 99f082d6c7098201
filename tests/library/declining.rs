use jsofar::testing::{Quirk, Streams};
use jsofar::{AgUi, CallStatus, Code, Reader, StepLog, ToolResult, TurnEvents};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::client::{Client, steps_of};
use crate::support::generate::seeded;
use crate::support::wire::*;

#[test]
fn an_unknown_id_is_an_error() {
    assert!(Reader::new().decline("a", "no").is_err());
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_call_declined_at_any_moment_is_refused_everywhere_and_harms_no_other(
        stream in Streams::new().with_quirks(Quirk::ALL).strategy(), victim: Index, moment: Index, early: bool,
    ) {
        let (events, victim) = (stream.events(), victim.get(stream.calls()));
        let mut reader = Reader::new().with_early_release(early);
        let (mut agui, mut client, mut log) = (AgUi::new("t", "r"), Client::default(), StepLog::new());
        let (mut follower, mut told, mut steps, mut is_declined) = (TurnEvents::new(), Vec::new(), Vec::new(), false);
        for (at, event) in events.iter().map(Some).chain([None]).enumerate() {
            match event {
                Some(event) => reader.push_event(event)?,
                None => drop(reader.finish()),
            }
            is_declined |= at >= moment.index(events.len() + 1) && reader.decline(victim.id(), "not that file").is_ok();
            prop_assert!(!is_declined || reader.state().get(victim.name()).is_none());
            client.receive_all(agui.update(&reader));
            told.extend(follower.update(&reader));
            steps.extend(steps_of(log.update(&reader)));
        }
        client.receive_all(agui.finish(&mut reader));
        let turn = reader.turn();
        prop_assert_eq!(turn.calls().count(), stream.calls().len());
        for (call, expected) in turn.calls().zip(stream.calls()) {
            let arguments = expected.arguments().filter(|_| expected != victim).cloned();
            prop_assert_eq!(call.arguments().map(|value| value.to_value()), arguments);
        }
        prop_assert_eq!(turn.issues().iter().map(|issue| (issue.code(), issue.detail())).collect::<Vec<_>>(), [(Code::CallDeclined, "not that file")]);
        prop_assert!(client.results[victim.id()].contains("not that file"));
        prop_assert_eq!(client.state, reader.state().to_value());
        prop_assert!(steps.iter().any(|step| step["error"].to_string().contains("not that file")));
        let last = told.iter().filter_map(ended_call).rfind(|call| call.id() == victim.id());
        prop_assert_eq!(last.unwrap().status(), CallStatus::Refused);
        let results = turn.calls().filter(|call| call.arguments().is_some()).map(|call| ToolResult::new(call.id(), "done"));
        let is_told = turn.tool_results(results)?.iter().any(|message| message.get().contains("not that file"));
        prop_assert_eq!(is_told, stream.dialect().has_history());
    }
}
