//! A queue that gives each item up when its time has come.

use std::{cmp::Reverse, collections::BinaryHeap, time::Instant};

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct DelayLine<T: Ord> {
    items: Mutex<BinaryHeap<Reverse<(Instant, T)>>>,
    has_grown: Condvar,
}

impl<T: Ord> DelayLine<T> {
    pub fn put(&self, due: Instant, item: T) {
        self.items.lock().push(Reverse((due, item)));
        self.has_grown.notify_one();
    }

    /// Waits for the item that is due first.
    pub fn take(&self) -> T {
        let mut items = self.items.lock();
        loop {
            match items.pop() {
                Some(Reverse((due, item))) if due <= Instant::now() => return item,
                Some(Reverse((due, item))) => {
                    items.push(Reverse((due, item)));
                    self.has_grown.wait_until(&mut items, due);
                }
                None => self.has_grown.wait(&mut items),
            }
        }
    }
}
