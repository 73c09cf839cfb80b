//! The broker beside another platform, under that platform's ids.

use std::{collections::BTreeSet, sync::Arc};

use harmony_link::{
    Call, CallId, Claim, Clock, Event, Grant, Inbox, Mailbox, Millis, Platform, Quota, Terms,
};
use harmony_tls::TlsError;
use parking_lot::Mutex;
use tokio::task::AbortHandle;

use super::{
    BrokerSettings,
    line::{Line, Shared},
    quota::BrokerQuota,
};

/// The network ids that the near platform lists.
type Listed = Arc<Mutex<BTreeSet<String>>>;

/// A peer that both list is pushed to through both, within the near platform's quota.
pub struct Beside<P> {
    near: P,
    listed_near: Listed,
    line: Line,
    forwarding: AbortHandle,
}

impl<P: Platform> Beside<P> {
    /// Starts on the current runtime. The link reads the mailbox that this gives, in place of `near_events`.
    pub fn open(
        near: P,
        near_events: Mailbox,
        settings: BrokerSettings,
    ) -> Result<(Self, Mailbox), TlsError> {
        let (inbox, mailbox) = Inbox::new();
        let line = Line::open(settings, inbox.clone())?;
        let listed_near = Listed::default();
        let forwarding = tokio::spawn(forward(near_events, inbox, line.shared.clone(), listed_near.clone()));
        Ok((Self { near, listed_near, line, forwarding: forwarding.abort_handle() }, mailbox))
    }
}

async fn forward(mut near_events: Mailbox, inbox: Inbox, broker: Arc<Shared>, listed_near: Listed) {
    loop {
        let mut event = near_events.next_event().await;
        if let Event::Neighbours { own_network_id, neighbours, .. } = &mut event {
            let mut listed = listed_near.lock();
            *listed = neighbours.iter().map(|it| it.network_id.clone()).collect();
            neighbours.extend(broker.neighbours().into_iter().filter(|it| !listed.contains(&it.network_id)));
            broker.appear_as(own_network_id);
        }
        inbox.deliver(event);
    }
}

impl<P: Platform> Platform for Beside<P> {
    fn call(&mut self, id: CallId, mut call: Call) {
        if let Call::Write { rows, push } = &mut call {
            self.line.shared.write(rows, push.as_ref());
            if let Some(push) = push {
                let listed = self.listed_near.lock();
                push.network_ids.retain(|network_id| listed.contains(network_id));
            }
            push.take_if(|push| push.network_ids.is_empty());
        }
        self.near.call(id, call);
    }

    fn terms(&self) -> Terms {
        let near = self.near.terms();
        let quota =
            BothQuotas { near: near.quota, listed_near: self.listed_near.clone(), has_spent_near: false };
        Terms { quota: Box::new(quota), ..near }
    }

    fn clock(&self) -> Clock {
        self.near.clock()
    }
}

impl<P> Drop for Beside<P> {
    fn drop(&mut self) {
        self.forwarding.abort();
    }
}

#[derive(Debug)]
struct BothQuotas {
    near: Box<dyn Quota>,
    listed_near: Listed,
    /// In the last grant.
    has_spent_near: bool,
}

impl Quota for BothQuotas {
    fn grant(&mut self, now: Millis, claims: &[Claim]) -> Grant {
        let listed = self.listed_near.lock();
        let (near, far): (Vec<Claim>, Vec<Claim>) =
            claims.iter().partition(|it| listed.contains(it.network_id));
        let mut grant = self.near.grant(now, &near);
        self.has_spent_near = !grant.chosen.is_empty();
        let Grant { chosen, ask_again_at } = BrokerQuota.grant(now, &far);
        grant.chosen.extend(chosen);
        grant.ask_again_at = grant.ask_again_at.into_iter().chain(ask_again_at).min();
        grant
    }

    fn refund(&mut self) {
        if self.has_spent_near {
            self.near.refund();
        }
    }

    fn on_push_ended(&mut self, now: Millis) {
        self.near.on_push_ended(now);
    }
}
