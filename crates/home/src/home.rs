//! A home, read from its file and checked as a whole.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::Arc,
};

use percent_encoding::percent_decode_str;

use crate::{
    Broker, Catalog, Device, DeviceEntry, Document, FileError, HomeAssistant, Room, Scenes, Secret, State,
    TimeSettings, Values, Zone,
    file::{BoardEntry, DriverEntry, DriverType, HomeFile, LinkEntry, VERSION},
    fold::fold_filler,
    home_assistant::{check_entity_id, is_like_entity_id},
    mistakes::DriverError,
    number,
    quantity::amount_of,
    quoted,
    validation::{Mistake, check_labels, in_field},
    value::read_value,
    written_steps::Checker,
    zone::check_zones,
};

const MAX_DEVICES: usize = 10_000;

#[derive(Clone, Debug, Default)]
pub struct Home {
    pub rooms: Vec<Room>,
    pub zones: Vec<Zone>,
    pub boards: Vec<Board>,
    pub scenes: Scenes,
    pub time: TimeSettings,
    pub link: LinkSettings,
    /// It is [`Home::demo`], which nobody lives in.
    pub is_demo: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LinkSettings {
    /// The broker that joins the home's machines, and the base topic.
    pub broker: Option<(Broker, String)>,
    pub requires_sealing: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Board {
    pub id: String,
    pub devices: Vec<Hosted>,
    /// A zigbee2mqtt whose devices it imports: the broker and the base topic.
    pub import: Option<(Broker, String)>,
    pub home_assistant: Option<HomeAssistant>,
}

impl Board {
    pub fn empty(id: &str) -> Self {
        Self { id: id.to_owned(), devices: Vec::new(), import: None, home_assistant: None }
    }

    /// Whether it hosts devices that the file does not list.
    pub fn imports_devices(&self) -> bool {
        self.import.is_some() || self.home_assistant.is_some()
    }
}

/// A device, with what carries out its commands.
#[derive(Clone, Debug, PartialEq)]
pub struct Hosted {
    pub device: Arc<Device>,
    pub driver: Driver,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Driver {
    Virtual(State),
    App,
    Zigbee2Mqtt { broker: Box<Broker>, topic: String },
    HomeAssistant,
}

impl Home {
    /// The home that runs when no file is given.
    pub fn demo() -> Self {
        let home = Self::parse("the demo home", include_bytes!("demo-home.json5"));
        Self { is_demo: true, ..home.expect("the demo home is valid") }
    }

    /// Reads a home file's bytes. `name` is how errors refer to the file.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, FileError> {
        let document = Document::new(name, bytes)?;
        let file: HomeFile = document.parse()?;
        if let Some(version) = file.version.filter(|version| *version != VERSION) {
            return Err(document
                .error_at(&["version"], format!("this release reads version {VERSION}, not {version}")));
        }
        let count: usize = file.boards.iter().map(|board| board.devices.len()).sum();
        if count > MAX_DEVICES {
            return Err(document
                .error_at(&["boards"], format!("{count} devices are more than the limit of {MAX_DEVICES}")));
        }
        check_rooms(&document, &file.rooms)?;
        let boards = read_boards(&document, file.boards)?;
        let mut time = TimeSettings {
            location: file.location,
            webhook: file.webhook,
            history: file.history.unwrap_or_default(),
            ..TimeSettings::default()
        };
        time.check().map_err(|(field, cause)| document.error_at(&[field], cause))?;
        if let Some(name) = &file.time_zone {
            time.set_zone(name).map_err(|cause| document.error_at(&["time_zone"], cause))?;
        }
        let link = file.link.map(read_link).transpose();
        let link = link.map_err(|cause| document.error_at(&["link"], cause.to_string()))?.unwrap_or_default();
        let scenes = Scenes::default();
        let mut home =
            Self { rooms: file.rooms, zones: file.zones, boards, scenes, time, link, is_demo: false };
        if !file.scenes.is_empty() || !home.zones.is_empty() || !file.routines.is_empty() {
            let catalog = Catalog::new(home.devices().cloned().collect(), &home.rooms);
            let may_import_rooms = home.boards.iter().any(|board| board.home_assistant.is_some());
            check_zones(&document, &home.zones, &catalog, may_import_rooms)?;
            let catalog = catalog.with_zones(&home.zones);
            home.scenes = Checker::new(&home, &document, &catalog).scenes(file.scenes)?;
            home.time.routines = Checker::new(&home, &document, &catalog).routines(file.routines)?;
        }
        Ok(home)
    }

    /// Makes the paths of each `home_assistant`, the link and the webhook start at this folder, unless they are absolute.
    pub fn find_files_in(&mut self, folder: &Path) {
        for settings in self.boards.iter_mut().filter_map(|board| board.home_assistant.as_mut()) {
            settings.find_files_in(folder);
        }
        if let Some(file) = self.time.webhook.as_mut().and_then(|webhook| webhook.ca_file.as_mut()) {
            *file = folder.join(&file);
        }
        if let Some(file) = self.link.broker.as_mut().and_then(|(broker, _)| broker.ca_file.as_mut()) {
            *file = folder.join(&file).to_string_lossy().into_owned();
        }
    }

    pub fn devices(&self) -> impl Iterator<Item = &Arc<Device>> {
        self.boards.iter().flat_map(|board| &board.devices).map(|hosted| &hosted.device)
    }

    /// Whether nothing in the file can touch real hardware.
    pub fn is_all_virtual(&self) -> bool {
        !self.boards.iter().any(Board::imports_devices) && self.devices().all(|device| device.is_virtual)
    }
}

fn check_rooms(document: &Document, rooms: &[Room]) -> Result<(), FileError> {
    let mut owners = HashMap::new();
    for (index, room) in rooms.iter().enumerate() {
        let fail = |cause: String| document.error_at(&["rooms", &index.to_string()], cause);
        check_labels([&room.name])
            .and(check_labels(&room.aliases))
            .map_err(|cause| fail(cause.to_string()))?;
        for label in [&room.name].into_iter().chain(&room.aliases) {
            if let Some(other) = owners.insert(fold_filler(label), index).filter(|other| *other != index) {
                return Err(fail(format!(
                    "{} already means the room {}",
                    quoted(label),
                    quoted(&rooms[other].name)
                )));
            }
        }
    }
    Ok(())
}

fn read_link(entry: LinkEntry) -> Result<LinkSettings, DriverError> {
    let LinkEntry { broker: address, username, password, ca_file, base_topic, require_sealed } = entry;
    let has_options = username.is_some() || password.is_some() || ca_file.is_some() || base_topic.is_some();
    let broker = match address {
        Some(address) => {
            let base_topic = checked_topic(base_topic.unwrap_or_else(|| "harmony-mcp".to_owned()))?;
            Some((broker(&address, username, password, ca_file)?, base_topic))
        }
        None if has_options => return Err(DriverError::NoBroker),
        None => None,
    };
    Ok(LinkSettings { broker, requires_sealing: require_sealed })
}

fn read_boards(document: &Document, entries: Vec<BoardEntry>) -> Result<Vec<Board>, FileError> {
    let mut board_ids = HashSet::new();
    let mut device_ids = HashMap::new();
    let mut boards = Vec::new();
    for (b, entry) in entries.into_iter().enumerate() {
        let fail = |field: &str, cause: String| document.error_at(&["boards", &b.to_string(), field], cause);
        check_labels([&entry.id]).map_err(|cause| fail("id", cause.to_string()))?;
        if !board_ids.insert(entry.id.clone()) {
            return Err(fail("id", format!("the board id {} is repeated", quoted(&entry.id))));
        }
        let import = entry.zigbee2mqtt.map(|import| {
            let base_topic = checked_topic(import.base_topic.unwrap_or_else(|| "zigbee2mqtt".to_owned()))?;
            Ok((broker(&import.broker, import.username, import.password, import.ca_file)?, base_topic))
        });
        let import =
            import.transpose().map_err(|cause: DriverError| fail("zigbee2mqtt", cause.to_string()))?;
        let home_assistant = entry.home_assistant.map(|it| it.checked()).transpose();
        let home_assistant = home_assistant.map_err(|cause| fail("home_assistant", cause.to_string()))?;
        let mut board = Board { id: entry.id, devices: Vec::new(), import, home_assistant };
        for (d, device) in entry.devices.into_iter().enumerate() {
            let hosted = match device_ids.insert(device.id.clone(), (b, d)) {
                Some((b, d)) => Err((
                    "id".to_owned(),
                    format!("the device id {} is repeated from boards[{b}].devices[{d}]", quoted(&device.id)),
                )),
                None => read_device(device, &board),
            };
            board.devices.push(hosted.map_err(|(field, cause)| {
                let (board, device) = (b.to_string(), d.to_string());
                let mut path = vec!["boards", &board, "devices", &device];
                path.extend(field.splitn(2, '.'));
                document.error_at(&path, cause)
            })?);
        }
        boards.push(board);
    }
    Ok(boards)
}

fn read_device(mut entry: DeviceEntry, board: &Board) -> Result<Hosted, Mistake> {
    let mut driver = entry.driver.take();
    // A virtual device under an entity's id would confirm what the real one never did.
    if board.home_assistant.is_some() && is_like_entity_id(&entry.id) {
        driver.get_or_insert(DriverEntry::bare(DriverType::HomeAssistant));
    }
    let (mut device, state) = entry.into_parts();
    device.is_virtual = driver.is_none();
    device.validate()?;
    let driver = match driver {
        None => Driver::Virtual(device.initial_state(&as_meant(&device, state)).map_err(in_field("state"))?),
        Some(_) if !state.is_empty() => {
            return Err(in_field("state")("a device with a driver reports its own state"));
        }
        Some(driver) => read_driver(driver, &device.id, board).map_err(in_field("driver"))?,
    };
    device.is_behind_gateway = matches!(driver, Driver::Zigbee2Mqtt { .. } | Driver::HomeAssistant);
    Ok(Hosted { device: Arc::new(device), driver })
}

/// A state with `"80%"` as the number and `" On "` as the word. A sensor's undeclared readings stay as they are written.
fn as_meant(device: &Device, mut state: State) -> State {
    for (field, value) in &mut state {
        let Some(text) = value.as_str() else { continue };
        let meant = match device.property(field) {
            Some(property) if matches!(property.values, Values::Number { .. }) => {
                amount_of(value, property.unit()).map(number)
            }
            Some(property) => read_value(property, Some(value)).ok(),
            None if device.has_only_readings() => None,
            None => Some(text.trim().to_lowercase().into()),
        };
        if let Some(meant) = meant {
            *value = meant;
        }
    }
    state
}

fn read_driver(entry: DriverEntry, id: &str, board: &Board) -> Result<Driver, DriverError> {
    let DriverEntry { r#type, topic, broker: address, username, password, ca_file } = entry;
    let has_options = username.is_some() || password.is_some() || ca_file.is_some();
    let is_bare = !has_options && topic.is_none() && address.is_none();
    match r#type {
        DriverType::App if is_bare => return Ok(Driver::App),
        DriverType::App => return Err(DriverError::AppWithOptions),
        DriverType::HomeAssistant if board.home_assistant.is_none() => {
            return Err(DriverError::NoHomeAssistant);
        }
        DriverType::HomeAssistant if is_bare => return check_entity_id(id).map(|()| Driver::HomeAssistant),
        DriverType::HomeAssistant => return Err(DriverError::HomeAssistantWithOptions),
        DriverType::Zigbee2mqtt => {}
    }
    let import = board.import.as_ref();
    let topic = topic.or_else(|| import.map(|(_, base)| format!("{base}/{id}")));
    let topic = checked_topic(topic.ok_or(DriverError::NoTopic)?)?;
    let broker = match (address, import) {
        (Some(address), _) => broker(&address, username, password, ca_file)?,
        (None, Some((shared, _))) if !has_options => shared.clone(),
        (None, _) => return Err(DriverError::NoBroker),
    };
    Ok(Driver::Zigbee2Mqtt { broker: Box::new(broker), topic })
}

fn checked_topic(topic: String) -> Result<String, DriverError> {
    let is_plain = !topic.contains(|c: char| c == '+' || c == '#' || c.is_control()) && topic.trim() == topic;
    if is_plain && (1..=1024).contains(&topic.len()) && !topic.ends_with('/') {
        return Ok(topic);
    }
    Err(DriverError::BadTopic(topic))
}

fn broker(
    address: &Secret,
    username: Option<String>,
    password: Option<Secret>,
    ca_file: Option<String>,
) -> Result<Broker, DriverError> {
    let url = fluent_uri::Uri::parse(address.expose().trim()).map_err(|_| DriverError::BadBroker)?;
    let authority =
        url.authority().filter(|authority| !authority.host().is_empty()).ok_or(DriverError::BadBroker)?;
    let (tls, usual_port) = match url.scheme().as_str() {
        "mqtt" => (false, 1883),
        "mqtts" => (true, 8883),
        _ => return Err(DriverError::BadBroker),
    };
    if ca_file.is_some() && !tls {
        return Err(DriverError::AuthorityWithoutTls);
    }
    let mut userinfo = authority.userinfo().into_iter().flat_map(|info| info.as_str().splitn(2, ':'));
    let mut next_part =
        || userinfo.next().map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
    let username = username.or(next_part());
    let password = password.or(next_part().map(Secret));
    if password.is_some() && username.is_none() {
        return Err(DriverError::PasswordWithoutUser);
    }
    let port = authority.port_to_u16().map_err(|_| DriverError::BadBroker)?.unwrap_or(usual_port);
    Ok(Broker { host: authority.host().to_owned(), port, tls, username, password, ca_file })
}
