//! The client's messages, while they wait for their turn.

use std::collections::VecDeque;

use tokio::sync::mpsc::UnboundedReceiver;

use super::client::{Incoming, Request};

pub struct Queue {
    input: UnboundedReceiver<Incoming>,
    waiting: VecDeque<Incoming>,
}

impl Queue {
    pub fn new(input: UnboundedReceiver<Incoming>) -> Self {
        Self { input, waiting: VecDeque::new() }
    }

    pub async fn next(&mut self) -> Option<Incoming> {
        match self.waiting.pop_front() {
            Some(incoming) => Some(incoming),
            None => self.input.recv().await,
        }
    }

    /// Takes out the first request whose time to be sent has passed, once there is one.
    pub async fn next_overdue(&mut self) -> Request {
        let mut at = 0;
        loop {
            match self.waiting.get(at) {
                Some(Incoming::Request(request)) => {
                    request.deadline.passed().await;
                    if let Some(Incoming::Request(request)) = self.waiting.remove(at) {
                        return request;
                    }
                }
                Some(Incoming::OneWay { .. }) => at += 1,
                None => match self.input.recv().await {
                    Some(incoming) => self.waiting.push_back(incoming),
                    None => std::future::pending().await,
                },
            }
        }
    }
}
