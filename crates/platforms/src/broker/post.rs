//! Who is on the broker, and which of this peer's rows each has yet to be sent. No I/O.

use std::{collections::BTreeMap, sync::Arc};

use harmony_link::{Id, Row};

use super::wire::Header;

/// Anyone who may publish can make up members.
const MOST_MEMBERS: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Post {
    /// By network id.
    members: BTreeMap<String, Member>,
    /// The rows that are for every peer, by the number of their last write.
    rows: BTreeMap<u64, Row>,
    writes: BTreeMap<Arc<str>, u64>,
    /// Counts writes and messages.
    tick: u64,
}

#[derive(Debug, Default)]
struct Member {
    connection: String,
    /// Whose rows it sends.
    install: Option<Id>,
    heard_at: u64,
    /// The last write that it has been sent.
    pushed: u64,
    /// The row that is for it alone, until that is sent.
    mail: Option<Row>,
}

impl Post {
    pub fn network_ids(&self) -> impl Iterator<Item = &str> {
        self.members.keys().map(String::as_str)
    }

    pub fn lists(&self, network_id: &str) -> bool {
        self.members.contains_key(network_id)
    }

    pub fn forget_members(&mut self) {
        self.members.clear();
    }

    /// True if the sender is new.
    pub fn hear(&mut self, from: Header, rows: &[Row]) -> bool {
        let is_new = !self.lists(from.network_id);
        if is_new {
            self.make_room();
            self.members.insert(from.network_id.to_owned(), Member::default());
        }
        self.tick += 1;
        if let Some(member) = self.members.get_mut(from.network_id) {
            if member.connection != from.connection {
                // What was sent while it was away went nowhere.
                from.connection.clone_into(&mut member.connection);
                member.pushed = 0;
            }
            member.heard_at = self.tick;
            member.install = rows.first().and_then(Row::writer).or(member.install);
        }
        is_new
    }

    fn make_room(&mut self) {
        if self.members.len() >= MOST_MEMBERS
            && let Some((quietest, _)) = self.members.iter().min_by_key(|(_, member)| member.heard_at)
        {
            self.members.remove(&quietest.clone());
        }
    }

    /// True if it was listed. The will of an earlier connection may come after a later one has spoken.
    pub fn part_with(&mut self, from: Header) -> bool {
        let is_current = self.members.get(from.network_id).is_some_and(|it| it.connection == from.connection);
        is_current && self.members.remove(from.network_id).is_some()
    }

    pub fn put(&mut self, row: &Row) {
        let Some(row) = row.for_strangers() else { return };
        if let Some(to) = row.addressee() {
            // For a peer that is away it is dropped: the link writes it again while it matters.
            for member in self.members.values_mut().filter(|member| member.install == Some(to)) {
                member.mail = Some(row.clone());
            }
            return;
        }
        self.tick += 1;
        if let Some(earlier) = self.writes.insert(row.key.clone(), self.tick) {
            self.rows.remove(&earlier);
        }
        self.rows.insert(self.tick, row);
    }

    /// What a push to this member carries.
    pub fn take(&mut self, network_id: &str, key_prefix: Option<&str>) -> Vec<Row> {
        let Some(member) = self.members.get_mut(network_id) else { return Vec::new() };
        let unsent = self.rows.range(member.pushed + 1..).map(|(_, row)| row);
        let mut rows: Vec<Row> =
            unsent.filter(|row| row.key.starts_with(key_prefix.unwrap_or_default())).cloned().collect();
        if key_prefix.is_none() {
            member.pushed = self.tick;
            rows.extend(member.mail.take());
        }
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::{super::wire::Kind, *};

    fn from<'a>(network_id: &'a str, connection: &'a str) -> Header<'a> {
        Header { kind: Kind::Rows, network_id, connection }
    }

    fn row(key: &str) -> Row {
        Row { key: key.into(), value: r#"{"v":2,"sealed":""}"#.into() }
    }

    #[test]
    fn a_row_goes_once_to_each_connection_and_mail_only_to_its_addressee() {
        let [board, mail] = ["board_0000000000000001", "cmd_000000000000000a_0000000000000001"].map(row);
        let mut post = Post::default();
        post.hear(from("a", "1"), &[row("board_000000000000000a")]);
        post.hear(from("b", "1"), &[row("board_000000000000000b")]);
        for row in [&board, &mail, &board] {
            post.put(row);
        }
        assert_eq!(post.take("a", None), [board.clone(), mail]);
        assert_eq!(post.take("b", None), std::slice::from_ref(&board));
        assert_eq!(post.take("a", None), []);
        post.hear(from("a", "2"), &[]);
        assert_eq!(post.take("a", None), [board]);
    }

    #[test]
    fn the_will_of_an_earlier_connection_drops_nobody() {
        let mut post = Post::default();
        post.hear(from("a", "2"), &[]);
        assert!(!post.part_with(from("a", "1")) && post.lists("a"));
        assert!(post.part_with(from("a", "2")) && !post.lists("a"));
    }

    #[test]
    fn made_up_members_stay_bounded_and_leave_one_that_speaks() {
        let mut post = Post::default();
        for number in 0..5000 {
            post.hear(from(&number.to_string(), "1"), &[]);
            assert!(number % 100 != 0 || post.hear(from("real", "1"), &[]) == (number == 0));
        }
        assert_eq!(post.network_ids().count(), MOST_MEMBERS);
    }
}
