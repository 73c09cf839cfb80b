//! The brokers that the home file names, and the zigbee2mqtt on each. A Home Assistant shows in its board.

use harmony_home::{Broker, Driver, Home, quoted};

use super::Findings;
use crate::trial::{
    broker::{self, BrokerError},
    zigbee2mqtt::{self, Obstacle},
};

pub async fn check(home: &Home, findings: &mut Findings) {
    if let Some((broker, _)) = &home.link.broker {
        check_broker("Link", broker, findings).await;
    }
    let has_other_machines = home.link.broker.is_some();
    for board in &home.boards {
        let subject = format!("Gateway of {}", quoted(&board.id));
        let mut seen = Vec::new();
        if let Some((broker, base)) = &board.import {
            seen.push(broker);
            check_zigbee2mqtt(&subject, broker, base, has_other_machines, findings).await;
        }
        for hosted in &board.devices {
            if let Driver::Zigbee2Mqtt { broker, .. } = &hosted.driver
                && !has_other_machines
                && !seen.contains(&&**broker)
            {
                seen.push(broker);
                check_broker(&subject, broker, findings).await;
            }
        }
    }
}

async fn check_broker(subject: &str, broker: &Broker, findings: &mut Findings) {
    let name = broker::name_of(broker);
    match broker::retained(broker, &[]).await {
        Ok(_) => findings.ok(subject, format!("{name} answers")),
        Err(error) => findings.fault(subject, format!("{name}: {error}"), error.remedy()),
    }
}

async fn check_zigbee2mqtt(
    subject: &str,
    broker: &Broker,
    base: &str,
    has_other_machines: bool,
    findings: &mut Findings,
) {
    let name = broker::name_of(broker);
    match zigbee2mqtt::examine(broker, base).await {
        Ok(drawbacks) => {
            findings.ok(subject, format!("zigbee2mqtt runs on {name}"));
            for drawback in drawbacks {
                findings.note(subject, drawback.effect, drawback.remedy);
            }
        }
        // Its address and its files may be meant for the board's own machine.
        Err(Obstacle::Broker(error @ (BrokerError::Unreachable(_) | BrokerError::CaFile(_))))
            if has_other_machines =>
        {
            let remedy = format!(
                "That is no fault if the board runs on another machine. Otherwise: {}",
                error.remedy()
            );
            findings.note(subject, format!("{name}: {error}"), remedy);
        }
        Err(obstacle) => findings.fault(subject, format!("{name}: {obstacle}"), obstacle.remedy()),
    }
}
