//! The least that a request and its reply can cost through a broker: QoS 0, `TCP_NODELAY`, one blocking thread.
//!
//! `bare-mqtt answer HOST:PORT` echoes requests. `bare-mqtt ask HOST:PORT` makes one for each line on stdin,
//! and prints the milliseconds that it took. Both print `ready` first.

use std::{
    error::Error,
    io::{self, Read, Write},
    net::TcpStream,
    time::Instant,
};

use bytes::BytesMut;
use rumqttc::{Connect, Packet, Publish, QoS, Subscribe};

const REQUESTS: &str = "bare/request";
const REPLIES: &str = "bare/reply";
const LARGEST_PACKET: usize = 1024;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Client {
    socket: TcpStream,
    unread: BytesMut,
}

impl Client {
    fn subscribed(broker: &str, topic: &str) -> Result<Self> {
        let socket = TcpStream::connect(broker)?;
        socket.set_nodelay(true)?;
        let mut client = Self { socket, unread: BytesMut::new() };
        client.send(Packet::Connect(Connect { keep_alive: 0, ..Connect::new(topic) }))?;
        client.send(Packet::Subscribe(Subscribe { pkid: 1, ..Subscribe::new(topic, QoS::AtMostOnce) }))?;
        while !matches!(client.receive()?, Packet::SubAck(_)) {}
        println!("ready");
        Ok(client)
    }

    fn send(&mut self, packet: Packet) -> Result<()> {
        let mut bytes = BytesMut::new();
        packet.write(&mut bytes, LARGEST_PACKET)?;
        Ok(self.socket.write_all(&bytes)?)
    }

    fn receive(&mut self) -> Result<Packet> {
        let mut buffer = [0; LARGEST_PACKET];
        loop {
            match Packet::read(&mut self.unread, LARGEST_PACKET) {
                Err(rumqttc::Error::InsufficientBytes(_)) => {}
                whole => return Ok(whole?),
            }
            match self.socket.read(&mut buffer)? {
                0 => return Err("the broker closed the connection".into()),
                length => self.unread.extend_from_slice(&buffer[..length]),
            }
        }
    }

    fn publish(&mut self, topic: &str, payload: &[u8]) -> Result<()> {
        self.send(Packet::Publish(Publish::new(topic, QoS::AtMostOnce, payload)))
    }

    fn next_message(&mut self) -> Result<Publish> {
        match self.receive()? {
            Packet::Publish(message) => Ok(message),
            other => Err(format!("the broker sent {other:?}").into()),
        }
    }
}

fn answer(broker: &str) -> Result<()> {
    let mut client = Client::subscribed(broker, REQUESTS)?;
    loop {
        let request = client.next_message()?;
        client.publish(REPLIES, &request.payload)?;
    }
}

fn ask(broker: &str) -> Result<()> {
    let mut client = Client::subscribed(broker, REPLIES)?;
    for line in io::stdin().lines() {
        let request = line?;
        let began = Instant::now();
        client.publish(REQUESTS, request.as_bytes())?;
        let reply = client.next_message()?;
        let took = began.elapsed();
        if reply.payload != request.as_bytes() {
            return Err("the reply is to another request".into());
        }
        println!("{}", took.as_secs_f64() * 1000.0);
    }
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.as_slice() {
        [role, broker] if role == "ask" => ask(broker),
        [role, broker] if role == "answer" => answer(broker),
        _ => Err("usage: bare-mqtt ask|answer HOST:PORT".into()),
    }
}
