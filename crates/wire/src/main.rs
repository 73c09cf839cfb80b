//! Carries IP packets between TUN devices, late or not at all, on kernels that have no netem.
//!
//! `harmony-wire HOSTS SEED` makes the devices `wire1` to `wireHOSTS`, and gives a packet to the one whose
//! number ends its address. Each line on stdin is a [`Change`]. It prints its counts when it is ready,
//! and after each change.

mod delay_line;
mod links;

use std::{error::Error, io, sync::Arc, thread, time::Instant};

use delay_line::DelayLine;
use links::{Change, Host, Links};
use parking_lot::Mutex;
use tun_rs::{DeviceBuilder, SyncDevice};

const MTU: u16 = 1500;

struct Wire {
    devices: Vec<SyncDevice>,
    links: Mutex<Links>,
    delayed: DelayLine<(Host, Vec<u8>)>,
}

impl Wire {
    fn carry_from(&self, sender: Host) -> io::Result<()> {
        let mut buffer = [0; MTU as usize];
        loop {
            let length = self.devices[sender - 1].recv(&mut buffer)?;
            let packet = &buffer[..length];
            let Some(receiver) = receiver_of(packet) else { continue };
            let Some(delay) = self.links.lock().delay_between(sender, receiver) else { continue };
            if delay.is_zero() {
                self.deliver(receiver, packet);
            } else {
                self.delayed.put(Instant::now() + delay, (receiver, packet.to_vec()));
            }
        }
    }

    fn deliver_delayed(&self) {
        loop {
            let (receiver, packet) = self.delayed.take();
            self.deliver(receiver, &packet);
        }
    }

    fn deliver(&self, receiver: Host, packet: &[u8]) {
        if let Err(error) = self.devices[receiver - 1].send(packet) {
            eprintln!("wire{receiver} took no packet: {error}");
        }
    }

    fn print_counts(&self) -> serde_json::Result<()> {
        let counts = self.links.lock().counts;
        println!("{}", serde_json::to_string(&counts)?);
        Ok(())
    }
}

/// The last byte of an IPv4 packet's destination.
fn receiver_of(packet: &[u8]) -> Option<Host> {
    let is_ipv4 = packet.first()? >> 4 == 4;
    let last_byte = *packet.get(19)?;
    is_ipv4.then_some(last_byte.into())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [hosts, seed] = arguments.as_slice() else { return Err("usage: harmony-wire HOSTS SEED".into()) };
    let hosts: Host = hosts.parse()?;

    let mut devices = Vec::new();
    for host in 1..=hosts {
        devices.push(DeviceBuilder::new().name(format!("wire{host}")).mtu(MTU).build_sync()?);
    }
    let links = Mutex::new(Links::new(hosts, seed.parse()?));
    let wire = Arc::new(Wire { devices, links, delayed: DelayLine::default() });
    for host in 1..=hosts {
        let wire = wire.clone();
        thread::spawn(move || {
            if let Err(error) = wire.carry_from(host) {
                eprintln!("wire{host} cannot be read: {error}");
                std::process::exit(1);
            }
        });
    }
    let deliverer = wire.clone();
    thread::spawn(move || deliverer.deliver_delayed());

    wire.print_counts()?;
    for line in io::stdin().lines() {
        let change: Change = serde_json::from_str(&line?)?;
        wire.links.lock().apply(change)?;
        wire.print_counts()?;
    }
    Ok(())
}
