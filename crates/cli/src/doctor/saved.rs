//! Scenes, routines and tokens that name what the home no longer has.

use harmony_home::quoted;
use harmony_hub::Inspection;
use harmony_server::Overview;

use super::Findings;
use crate::leftovers;

pub fn check(stored: &Inspection, seen: &Overview, findings: &mut Findings) {
    for leftover in leftovers::of_scenes(seen) {
        let remedy =
            "Bring that back, or change the scene: in the home file, or with save_scene or delete_scene.";
        findings.fault("Scenes", leftover, remedy);
    }
    for routine in seen.routines.iter().map(AsRef::as_ref).chain(&stored.saved_routines) {
        if let Some(leftover) = leftovers::of_routine(routine, seen) {
            findings.fault("Routines", leftover, "Bring that back, or change or delete the routine.");
        }
    }
    for token in stored.tokens.iter().filter(|token| !token.scope.is_whole_home()) {
        let is_visible = token.scope.filter(&seen.catalog);
        if !seen.catalog.devices().iter().any(|device| is_visible(device)) {
            let finding =
                format!("{} is limited to rooms or devices that match nothing", quoted(&token.name));
            findings.note("Tokens", finding, "Revoke it, and make it again with the present names.");
        }
    }
}
