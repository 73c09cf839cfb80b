//! Which of the two media types a request's `Accept` asks for.

use axum::http::{HeaderMap, StatusCode, header::ACCEPT};

use super::Refusal;

pub(super) const JSON: &str = "application/json";
pub(super) const EVENTS: &str = "text/event-stream";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum AnswerForm {
    /// The answer alone.
    Json,
    /// The answer, after any progress and questions.
    Events,
}

/// How much a client wants one media type.
struct Wish {
    quality: f32,
    is_named: bool,
}

impl AnswerForm {
    /// At equal quality, events go only to a client that names them: one that takes anything seldom parses them.
    pub fn wanted_by(headers: &HeaderMap) -> Result<Self, Refusal> {
        let json = wish_for(JSON, headers);
        let events = wish_for(EVENTS, headers);
        if json.quality == 0.0 && events.quality == 0.0 {
            let error = format!("Accept must allow {JSON} or {EVENTS}.");
            return Err(Refusal::new(StatusCode::NOT_ACCEPTABLE, error));
        }
        let prefers_events =
            events.quality > json.quality || (events.quality == json.quality && events.is_named);
        Ok(if prefers_events { Self::Events } else { Self::Json })
    }
}

/// For a request that only a stream can answer.
pub(super) fn need_events(headers: &HeaderMap) -> Result<(), Refusal> {
    if wish_for(EVENTS, headers).quality > 0.0 {
        return Ok(());
    }
    Err(Refusal::new(
        StatusCode::NOT_ACCEPTABLE,
        format!("This opens a stream, so Accept must allow {EVENTS}."),
    ))
}

pub(super) fn asks_for_html(headers: &HeaderMap) -> bool {
    wish_for("text/html", headers).is_named
}

/// The most specific range that matches decides (RFC 9110, 12.5.1).
fn wish_for(media_type: &str, headers: &HeaderMap) -> Wish {
    const NAMED: u8 = 2;
    let family = media_type.split('/').next().unwrap_or_default();
    let lines = headers.get_all(ACCEPT).iter().filter_map(|line| line.to_str().ok());
    let mut ranges =
        lines.flat_map(|line| line.split(',')).filter(|range| !range.trim().is_empty()).peekable();
    if ranges.peek().is_none() {
        return Wish { quality: 1.0, is_named: false };
    }
    let mut best = None;
    for range in ranges {
        let (name, parameters) = range.split_once(';').unwrap_or((range, ""));
        let specificity = match name.trim() {
            name if name.eq_ignore_ascii_case(media_type) => NAMED,
            name if name.strip_suffix("/*").is_some_and(|it| it.eq_ignore_ascii_case(family)) => 1,
            "*/*" | "*" => 0,
            _ => continue,
        };
        if best.is_none_or(|(so_far, _)| specificity > so_far) {
            best = Some((specificity, quality_in(parameters)));
        }
    }
    match best {
        Some((specificity, quality)) => Wish { quality, is_named: specificity == NAMED },
        None => Wish { quality: 0.0, is_named: false },
    }
}

fn quality_in(parameters: &str) -> f32 {
    let mut pairs = parameters.split(';').filter_map(|parameter| parameter.split_once('='));
    let quality = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case("q"));
    quality
        .and_then(|(_, value)| value.trim().parse().ok())
        .filter(|it| (0.0..=1.0).contains(it))
        .unwrap_or(1.0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn form_for(accept: &str) -> Option<AnswerForm> {
        AnswerForm::wanted_by(&HeaderMap::from_iter([(ACCEPT, accept.parse().unwrap())])).ok()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_better_named_type_wins_whatever_else_is_said(json in 0..=10_u8, events in 0..=10_u8, rest in "[ -~]{0,40}") {
            let accept = format!("{JSON};q={}, {EVENTS} ; Q={},{rest}", f32::from(json) / 10.0, f32::from(events) / 10.0);
            let expected = match (json, events) {
                (0, 0) => None,
                _ if json > events => Some(AnswerForm::Json),
                _ => Some(AnswerForm::Events),
            };
            prop_assert_eq!(form_for(&accept), expected);
        }
    }
}
