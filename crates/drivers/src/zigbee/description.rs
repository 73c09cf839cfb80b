//! All that the driver knows of one device that it hosts.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use harmony_home::{Device, quoted};

use super::{
    bridge::{Bridge, Settings},
    listing::{Listed, Node},
    mapping::Mapping,
    outputs::Output,
    probe::{Probe, probes_for},
    usual::usual_mapping,
};

/// All that is known of one of our devices, but its state.
#[derive(Clone, PartialEq)]
pub(super) struct Description {
    pub device: Arc<Device>,
    pub mapping: Arc<Mapping>,
    pub is_imported: bool,
    pub topic: String,
    /// Of the zigbee2mqtt that it belongs to, where one has been heard.
    pub base: Option<String>,
    pub node: Arc<Node>,
    pub suffix: Option<String>,
    pub endpoint_name: Option<String>,
    pub probes: Vec<Probe>,
    pub settings: Settings,
    pub mistake: Option<Mistake>,
    pub members: Members,
}

impl Description {
    /// Whether it is an entry that asks for approval, and whose device cannot be found.
    pub fn is_lost_guard(&self) -> bool {
        self.device.approval == Some(true) && matches!(self.mistake, Some(Mistake::Unlisted { .. }))
    }

    /// Makes an entry ask for approval, unless it says otherwise.
    pub fn guard(&mut self, reason: &str, notices: &mut BTreeSet<String>) {
        if self.device.approval.is_none()
            && !self.device.kind.is_guarded()
            && !self.device.has_only_readings()
        {
            let device = Arc::make_mut(&mut self.device);
            device.approval = Some(true);
            device.in_groups = Some(false);
            let id = quoted(&device.id);
            notices.insert(format!(
                "{id} needs approval and joins no group, since {reason}; approval: false lifts that"
            ));
        }
    }

    /// For what no list describes.
    pub fn usual(device: Arc<Device>, topic: String, base: Option<&str>, mistake: Option<Mistake>) -> Self {
        Self {
            mapping: Arc::new(usual_mapping(&device)),
            device,
            is_imported: false,
            topic,
            base: base.map(str::to_owned),
            node: Arc::default(),
            suffix: None,
            endpoint_name: None,
            probes: Vec::new(),
            settings: Settings::default(),
            mistake,
            members: Members::None,
        }
    }

    pub fn listed(base: &str, bridge: &Bridge, node: &Arc<Node>, output: &Output) -> Self {
        let settings = bridge.settings_of(node);
        let probes = match settings.asking {
            Some(_) => probes_for(node, output.endpoint.as_deref(), &output.mapping),
            None => Vec::new(),
        };
        Self {
            device: output.device.clone(),
            mapping: output.mapping.clone(),
            is_imported: true,
            topic: format!("{base}/{}", node.name),
            base: Some(base.to_owned()),
            node: node.clone(),
            suffix: output.suffix.clone(),
            endpoint_name: output.endpoint.clone(),
            probes,
            settings,
            mistake: (!bridge.publishes_json()).then_some(Mistake::NoJson),
            members: Members::None,
        }
    }
}

/// One bridge's devices by name and by IEEE address.
pub(super) type Index<'a> = HashMap<&'a str, &'a Listed>;

/// zigbee2mqtt shows a group as it was told to be, whatever its members did.
#[derive(Clone, Default, PartialEq)]
pub(super) enum Members {
    /// It is no group, or there is nobody to ask.
    #[default]
    None,
    /// The units that carry out its commands, and confirm them.
    Known(Vec<String>),
    /// Only the group's own frame is sure to reach the right outputs, and nothing confirms that.
    /// These units are read afterwards.
    Unclear(Vec<String>),
}

/// A mistake in the home file, or in zigbee2mqtt's settings.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum Mistake {
    #[error("zigbee2mqtt lists no device {}{}", quoted(.name), suggestion(.near))]
    Unlisted { name: String, near: Option<String> },
    #[error("no zigbee2mqtt publishes under the base topic {}{}", quoted(.base), suggestion(.near))]
    WrongBase { base: String, near: Option<String> },
    #[error("zigbee2mqtt is set to output: attribute, and must be set to json or attribute_and_json")]
    NoJson,
}

impl Mistake {
    /// A zigbee2mqtt that retains nothing is silent until it is spoken to, so that is worth a try.
    pub fn is_certain(&self) -> bool {
        !matches!(self, Self::WrongBase { near: None, .. })
    }
}

fn suggestion(near: &Option<String>) -> String {
    near.as_ref().map(|near| format!(" (is it {}?)", quoted(near))).unwrap_or_default()
}
