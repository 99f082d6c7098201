use jsofar::{ErrorKind, Parser};
use proptest::prelude::*;

use crate::support::generate::{cuts, damaged_text, seeded};
use crate::support::promises::{self, options_from};

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn nothing_is_taken_back(text in damaged_text(), sizes in cuts(), lenient: bool) {
        promises::nothing_is_taken_back(&text, &sizes, lenient);
    }

    /// The comparison is of text, so it holds key order and digits (promise 6) as well.
    #[test]
    fn everything_certain_is_shown_and_nothing_is_lost(document in jsofar::testing::json_texts()) {
        let mut parser = Parser::new();
        for (byte, expected) in document.text().bytes().zip(document.certain_after_each_byte()) {
            parser.push_bytes(&[byte]).unwrap();
            prop_assert_eq!(parser.value().map(|value| value.to_string()).unwrap_or_default(), expected);
        }
        prop_assert!(parser.finish().unwrap().is_complete());
    }

    #[test]
    fn cuts_do_not_matter_and_errors_come_at_once(text in damaged_text(), sizes in cuts(), bits: u8) {
        promises::cuts_do_not_matter(&text, &sizes, options_from(bits));
    }

    #[test]
    fn finishing_agrees_with_serde_json(text in damaged_text()) {
        promises::agrees_with_serde_json(&text);
    }

    #[test]
    fn every_proper_prefix_of_a_container_is_cut_off(document in jsofar::testing::json_texts(), at: prop::sample::Index) {
        let text = format!("[{}]", document.text());
        let prefix = &text.as_bytes()[..at.index(text.len())];
        let mut parser = Parser::new();
        parser.push_bytes(prefix).unwrap();
        prop_assert!(!parser.is_complete());
        let error = parser.finish().unwrap_err();
        prop_assert_eq!((error.kind(), error.offset()), (ErrorKind::CutOff, prefix.len()));
    }

    #[test]
    fn changes_rebuild_the_value(text in damaged_text(), sizes in cuts(), bits: u8) {
        promises::changes_rebuild_the_value(&text, &sizes, options_from(bits));
    }

    /// Promise 7 as far as it can be counted: no change repeats what an earlier one reported.
    #[test]
    fn a_delta_reports_no_more_than_it_holds(document in jsofar::testing::json_texts(), sizes in cuts()) {
        let (text, mut parser, mut reported) = (document.text(), Parser::new(), 0);
        for piece in promises::pieces(text.as_bytes(), &sizes) {
            let mark = parser.mark();
            parser.push_bytes(piece).unwrap();
            prop_assert!(parser.changes_since(mark).count() <= 2 * piece.len() + 2);
            for change in parser.changes_since(mark) {
                if let jsofar::Change::Appended { text, .. } = change {
                    reported += text.len();
                }
            }
        }
        prop_assert!(reported <= text.len());
    }
}
