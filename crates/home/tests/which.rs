//! Saying which devices are meant: zones, exceptions, former ids, settings and states.

use std::{collections::BTreeMap, sync::Arc};

use harmony_home::{Catalog, Code, Device, Fit, Home, Kind, Relabelling, StateFilter, Zone};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

const TWO_FLOORS: &[u8] = include_bytes!("../../../tests/cases/two-floors.json5");

fn two_floors() -> Catalog {
    let home = Home::parse("home", TWO_FLOORS).unwrap();
    Catalog::new(home.devices().cloned().collect(), &home.rooms).with_zones(&home.zones)
}

fn catalog_of(devices: Value) -> Catalog {
    let devices: Vec<Device> = serde_json::from_value(devices).unwrap();
    Catalog::new(devices.into_iter().map(Arc::new).collect(), &[])
}

fn resolve<'a>(catalog: &'a Catalog, name: &str) -> Result<&'a str, Code> {
    catalog.resolve(name, &|_| true).map(|device| device.id.as_str()).map_err(|failure| failure.code)
}

fn excepted(catalog: &Catalog, name: &str) -> Result<Vec<String>, Code> {
    let ids = catalog.excepted(&[name.to_owned()], &|_| true).map_err(|failure| failure.code)?;
    let mut ids: Vec<String> = ids.into_iter().map(str::to_owned).collect();
    ids.sort();
    Ok(ids)
}

#[test]
fn a_zone_is_said_as_a_room_is() {
    let catalog = two_floors();
    for name in ["楼上", "樓上", "Upstairs"] {
        assert_eq!(catalog.in_room(name, &|_| true).unwrap().len(), 8, "{name}");
    }
    assert_eq!(resolve(&catalog, "楼上的灯带"), Ok("bed_strip"));
    assert_eq!(resolve(&catalog, "the purifier upstairs"), Ok("filter"));
    let lights = catalog.resolve("楼上的灯", &|_| true).unwrap_err();
    assert_eq!(lights.candidates.unwrap(), ["bed_lamp", "bed_strip", "desk_lamp"]);
    let misheard = catalog.resolve("搂上的灯带", &|_| true).unwrap_err();
    assert_eq!(misheard.candidates.unwrap()[0], "bed_strip");
    assert!(catalog.in_room("地窖", &|_| true).unwrap_err().error.ends_with("Zones: 楼上, 楼下."));
    assert!(catalog.in_room("顶层", &|_| true).unwrap().is_empty());
}

#[test]
fn a_mistake_in_a_zone_has_its_place_and_cause() {
    for (zones, expected) in [
        (
            "{ name: 'up', rooms: ['bedroom', 'stady'] }",
            r#"zones[0].rooms[1]: no room is called "stady"; is it study?"#,
        ),
        ("{ name: 'up', rooms: [] }", "zones[0].rooms: a zone needs at least one room"),
        ("{ name: 'Study', rooms: ['bedroom'] }", r#"zones[0].name: "Study" already means the room "study""#),
        (
            "{ name: 'up', aliases: ['the bedroom'], rooms: ['study'] }",
            "zones[0].aliases: \"the bedroom\" already",
        ),
        (
            "{ name: 'up', rooms: ['study'] }, { name: 'UP', rooms: ['study'] }",
            r#"zones[1].name: "UP" already means the zone "up""#,
        ),
        (
            "{ name: 'up', rooms: ['study'] }, { name: 'all', rooms: ['up'] }",
            r#"zones[1].rooms[0]: "up" is a zone"#,
        ),
        ("{ name: ' ', rooms: ['study'] }", "zones[0].name: \"\" is blank"),
        ("{ name: 'the', rooms: ['study'] }", "zones[0].name: \"the\" has only filler"),
    ] {
        let boards = "[{ id: 'b', devices: [{ id: 'lamp', kind: 'light', room: 'study' }] }]";
        let text = format!("{{ rooms: [{{ name: 'bedroom' }}],\nzones: [{zones}],\nboards: {boards} }}");
        let error = Home::parse("home", text.as_bytes()).unwrap_err().to_string();
        assert!(error.starts_with("home:2:") && error.contains(expected), "{error}");
    }
}

#[test]
fn a_room_that_is_announced_under_a_zones_name_keeps_it() {
    let zone = Zone { name: "loft".into(), aliases: vec!["up".into()], rooms: vec!["study".into()] };
    let catalog = catalog_of(json!([
        { "id": "a", "kind": "light", "room": "loft" },
        { "id": "b", "kind": "light", "room": "study" },
    ]))
    .with_zones(&[zone]);
    assert_eq!(catalog.room_names("loft"), ["loft"]);
    assert_eq!(catalog.room_names("up"), ["study"]);
}

#[test]
fn an_exception_means_one_device_room_or_zone() {
    let catalog = two_floors();
    assert_eq!(excepted(&catalog, "书房的台灯").unwrap(), ["desk_lamp"]);
    assert_eq!(excepted(&catalog, "書房").unwrap(), ["climate", "desk_lamp", "filter"]);
    assert_eq!(excepted(&catalog, "upstairs").unwrap().len(), 8);
    assert_eq!(excepted(&catalog, "台灯"), Err(Code::AmbiguousDevice));
    for name in ["卧", "", "卧室, 书房", "room:", "device:卧室"] {
        assert_eq!(excepted(&catalog, name), Err(Code::BadRequest), "{name}");
    }

    let catalog = catalog_of(json!([
        { "id": "hall", "kind": "light", "room": "porch" },
        { "id": "lamp", "kind": "light", "room": "hall" },
    ]));
    assert_eq!(excepted(&catalog, "hall"), Err(Code::AmbiguousDevice));
    assert_eq!(excepted(&catalog, "room:hall").unwrap(), ["lamp"]);
    assert_eq!(excepted(&catalog, "device:hall").unwrap(), ["hall"]);
}

#[test]
fn a_former_id_leads_to_its_device_unless_another_has_or_had_it() {
    let catalog = catalog_of(json!([
        { "id": "trv", "kind": "switch", "former_ids": ["trv/climate", "plug", "twin"] },
        { "id": "plug", "kind": "switch", "name": "trv/climate", "former_ids": ["twin"] },
    ]));
    assert_eq!(resolve(&catalog, "trv/climate"), Ok("trv"));
    assert_eq!(resolve(&catalog, "plug"), Ok("plug"));
    assert_eq!(resolve(&catalog, "twin"), Err(Code::AmbiguousDevice));
    assert!(catalog.get("twin").is_none());

    let named = |name: &str| Relabelling { name: Some(name.to_owned()), ..Relabelling::default() };
    let mut labels = BTreeMap::from([("trv/climate".to_owned(), named("old"))]);
    assert_eq!(resolve(&catalog.relabelled(&labels), "old"), Ok("trv"));
    labels.insert("trv".to_owned(), named("new"));
    assert_eq!(catalog.relabelled(&labels).get("trv").unwrap().display_name(), "new");
}

#[test]
fn a_setting_answers_only_to_its_id_and_its_name() {
    let mut setting = Device::new("trv/away_mode", Kind::named("switch").unwrap());
    setting.is_setting = true;
    setting.name = Some("卧室开关".into());
    setting.room = Some("卧室".into());
    let mut plug = Device::new("z_plug", setting.kind);
    plug.room = setting.room.clone();
    let catalog = Catalog::new(vec![Arc::new(setting), Arc::new(plug)], &[]);
    for name in ["trv/away_mode", "卧室开关"] {
        assert_eq!(resolve(&catalog, name), Ok("trv/away_mode"));
    }
    assert_eq!(resolve(&catalog, "switch"), Ok("z_plug"));
    assert_eq!(catalog.devices().len(), 1);
    assert_eq!(catalog.in_room("卧室", &|_| true).unwrap().len(), 1);
    assert_eq!(catalog.resolve("trv/away_mod", &|_| true).unwrap_err().candidates, Some(vec![]));
}

#[test]
fn a_status_fits_by_what_it_means_for_the_kind() {
    let catalog = two_floors();
    for (word, id, state, expected) in [
        ("on", "ceiling", json!({ "status": "on" }), Fit::Fits),
        ("開著", "ceiling", json!({ "status": "on" }), Fit::Fits),
        ("Turned on", "ceiling", json!({ "status": "off" }), Fit::Differs),
        ("on", "ceiling", json!({}), Fit::Unknown),
        ("on", "window", json!({}), Fit::Differs),
        ("open", "ceiling", json!({ "status": "on" }), Fit::Differs),
        ("open", "curtain", json!({ "status": "on" }), Fit::Fits),
        ("open", "mains", json!({ "status": "open" }), Fit::Fits),
        ("open", "window", json!({ "open": true }), Fit::Fits),
        ("open", "window", json!({ "battery_low": true }), Fit::Unknown),
        ("关着的", "window", json!({ "open": false }), Fit::Fits),
        ("unlocked", "door", json!({ "status": "not_fully_locked" }), Fit::Fits),
        ("locked", "door", json!({ "status": "not_fully_locked" }), Fit::Differs),
        ("cleaning", "robot", json!({}), Fit::Unknown),
        ("playing", "tv", json!({ "status": "off", "playing": true }), Fit::Differs),
        ("leak", "climate", json!({ "status": "leak" }), Fit::Fits),
    ] {
        let filter = StateFilter::read(Some(word), None).unwrap().unwrap();
        let device = catalog.get(id).unwrap();
        let state = state.as_object().unwrap();
        assert_eq!(filter.fit(device, true, state), expected, "{word} {id}");
        assert_ne!(filter.fit(device, false, state), Fit::Fits, "{word} {id}, offline");
    }
}

#[test]
fn a_battery_fits_by_its_percentage_or_else_by_its_warning() {
    let catalog = two_floors();
    let filter = StateFilter::read(None, Some(&json!("20%"))).unwrap().unwrap();
    for (id, state, expected) in [
        ("door", json!({ "battery": 19.5 }), Fit::Fits),
        ("door", json!({ "battery": 20, "battery_low": true }), Fit::Differs),
        ("door", json!({ "status": "locked" }), Fit::Unknown),
        ("window", json!({ "battery_low": true }), Fit::Fits),
        ("window", json!({ "battery_low": false }), Fit::Differs),
        ("climate", json!({ "battery": "7%" }), Fit::Fits),
        ("ceiling", json!({}), Fit::Differs),
    ] {
        assert_eq!(
            filter.fit(catalog.get(id).unwrap(), false, state.as_object().unwrap()),
            expected,
            "{state}"
        );
    }
    let volts = catalog_of(json!([{ "id": "probe", "kind": "sensor", "units": { "battery": "V" } }]));
    assert_eq!(
        filter.fit(&volts.devices()[0], true, json!({ "battery": 3 }).as_object().unwrap()),
        Fit::Unknown
    );
    for bad in [json!("low"), json!(-1), json!(true), json!("20度")] {
        assert!(StateFilter::read(None, Some(&bad)).is_err(), "{bad}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_error_names_what_the_caller_may_not_see(name in "(room:|device:)?[楼上下客厅厨房台灯吊卧室的大门]{0,5}") {
        let catalog = two_floors();
        let visible = |device: &Device| device.room.as_deref() == Some("卧室");
        let errors = [catalog.excepted(std::slice::from_ref(&name), &visible).err(), catalog.in_room(&name, &visible).err()];
        for failure in errors.into_iter().flatten() {
            let said = failure.error.replacen(&format!("{name:?}"), "", 1);
            for hidden in ["楼下", "客厅", "厨房", "书房", "顶层", "ceiling", "desk_lamp", "door"] {
                prop_assert!(!said.contains(hidden), "{said}");
            }
        }
    }
}
