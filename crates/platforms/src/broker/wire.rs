//! The payload of an MQTT message: a line that says who sends it, and then a line for each row.

use std::fmt::Write;

use harmony_link::Row;

const VERSION: &str = "1";
const MOST_ID_BYTES: usize = 128;
/// Later rows go in another message. One row alone may be larger.
const FULL_MESSAGE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// To all: answer me.
    Here,
    /// To one peer. With no rows it answers `Here`.
    Rows,
    /// The last will, which the broker sends when the connection ends.
    Gone,
}

/// Nothing vouches for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Header<'a> {
    pub kind: Kind,
    pub network_id: &'a str,
    /// Differs between the sender's connections.
    pub connection: &'a str,
}

impl Kind {
    fn word(self) -> &'static str {
        match self {
            Self::Here => "here",
            Self::Rows => "rows",
            Self::Gone => "gone",
        }
    }
}

/// An id becomes a level of a topic, where a wildcard would cost the connection.
pub(super) fn is_id(text: &str) -> bool {
    (1..=MOST_ID_BYTES).contains(&text.len())
        && text.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
}

impl Header<'_> {
    pub fn alone(self) -> String {
        format!("{VERSION} {} {} {}", self.kind.word(), self.network_id, self.connection)
    }

    /// As few messages as hold the rows.
    pub fn with<'a>(self, rows: impl Iterator<Item = &'a Row>) -> Vec<String> {
        let mut messages: Vec<String> = Vec::new();
        for Row { key, value } in rows {
            if messages.last().is_none_or(|last| last.len() + value.len() > FULL_MESSAGE_BYTES) {
                messages.push(self.alone());
            }
            if let Some(message) = messages.last_mut() {
                let _ = write!(message, "\n{key} {value}");
            }
        }
        messages
    }
}

/// `None` for anything that this release did not write. Of its rows, only what a stranger may say is kept.
pub(super) fn read(payload: &[u8]) -> Option<(Header<'_>, Vec<Row>)> {
    let mut lines = str::from_utf8(payload).ok()?.split('\n');
    let mut words = lines.next()?.split(' ');
    let [VERSION, word, network_id, connection] =
        [words.next()?, words.next()?, words.next()?, words.next()?]
    else {
        return None;
    };
    let kind = [Kind::Here, Kind::Rows, Kind::Gone].into_iter().find(|kind| kind.word() == word)?;
    let rows = lines.filter_map(|line| line.split_once(' '));
    let rows = rows.filter_map(|(key, value)| Row { key: key.into(), value: value.into() }.for_strangers());
    (is_id(network_id) && is_id(connection))
        .then(|| (Header { kind, network_id, connection }, rows.collect()))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const HEADER: Header = Header { kind: Kind::Rows, network_id: "garage", connection: "1" };

    fn sealed(number: usize, bytes: usize) -> Row {
        let value = format!(r#"{{"v":2,"sealed":"{}"}}"#, "A".repeat(bytes));
        Row { key: format!("board_{number:016x}").into(), value: value.into() }
    }

    #[test]
    fn an_unsealed_row_and_a_hellos_holdings_do_not_come_through() {
        let from = r#"{"v":1,"from":{"install":"000000000000000a","boot":"000000000000000b","rev":1,"clock":1,"network_id":"n"}"#;
        let message = format!(
            "1 rows n 1\nboard_000000000000000a {from},\"body\":{{}}}}\n\
             hello_000000000000000a {from},\"body\":{{\"holdings\":{{\"announced\":1,\"reports\":1}}}}}}"
        );
        let (_, rows) = read(message.as_bytes()).unwrap();
        assert_eq!(
            rows,
            [Row { key: "hello_000000000000000a".into(), value: format!("{from},\"body\":{{}}}}").into() }]
        );
    }

    #[test]
    fn a_sender_whose_id_could_not_be_a_topic_is_not_heard() {
        for id in ["#", "a/b", "+", "", "\0", &"a".repeat(129)] {
            assert_eq!(read(format!("1 here {id} 1").as_bytes()), None, "{id}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn rows_of_any_size_arrive_whole_and_in_order(sizes in prop::collection::vec(0..400_000usize, 0..6)) {
            let rows: Vec<Row> = sizes.iter().enumerate().map(|(number, bytes)| sealed(number, *bytes)).collect();
            let mut arrived = Vec::new();
            for message in HEADER.with(rows.iter()) {
                let (header, part) = read(message.as_bytes()).unwrap();
                prop_assert_eq!(header, HEADER);
                prop_assert!(part.len() == 1 || message.len() < FULL_MESSAGE_BYTES + 100);
                arrived.extend(part);
            }
            prop_assert_eq!(arrived, rows);
        }

        #[test]
        fn a_damaged_message_gives_only_sealed_rows_from_a_usable_id(at in any::<prop::sample::Index>(), byte: u8) {
            let mut message = HEADER.with([sealed(1, 4), sealed(2, 4)].iter()).remove(0).into_bytes();
            *at.get_mut(&mut message) = byte;
            if let Some((header, rows)) = read(&message) {
                prop_assert!(is_id(header.network_id) && rows.iter().all(Row::is_sealed));
            }
        }
    }
}
