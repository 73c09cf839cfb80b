//! How a home file names a Home Assistant, and how its rooms join the file's.

use std::path::Path;

use harmony_home::{Driver, Home, HomeAssistant, Layout, Token, as_label};
use serde_json::json;

const TOKEN: &str = "eyJhbGciOiJIUzI1NiJ9.eyJpc3MiOiJ4In0.c2lnbmF0dXJl";

fn parse(settings: &str, devices: &str) -> Result<Home, String> {
    let text =
        format!("{{ boards: [{{ id: 'ha', home_assistant: {{ {settings} }}, devices: [{devices}] }}] }}");
    Home::parse("home.json5", text.as_bytes()).map_err(|error| error.to_string())
}

fn settings_of(home: &Home) -> &HomeAssistant {
    home.boards[0].home_assistant.as_ref().unwrap()
}

#[test]
fn an_address_is_read_as_people_copy_it() {
    for (url, expected) in [
        ("http://ha.local:8123", ("ha.local", 8123, false, "")),
        (" HTTP://ha.local:8123/ ", ("ha.local", 8123, false, "")),
        ("https://ha.example", ("ha.example", 443, true, "")),
        ("ws://10.0.0.2:8123/api/websocket", ("10.0.0.2", 8123, false, "")),
        ("http://[::1]:8123/api/", ("[::1]", 8123, false, "")),
        ("https://proxy.example/ha/", ("proxy.example", 443, true, "/ha")),
    ] {
        let home = parse(&format!("url: '{url}', token: 't'"), "").unwrap();
        let it = settings_of(&home);
        assert_eq!((it.host.as_str(), it.port, it.tls, it.path_prefix.as_str()), expected, "{url}");
    }
}

#[test]
fn a_mistake_is_named_without_the_token() {
    for (settings, devices, expected) in [
        (format!("url: 'ha.local:8123', token: '{TOKEN}'"), "", "url must look like"),
        (format!("url: 'http://me:{TOKEN}@ha', token: 't'"), "", "with no user or password"),
        ("url: 'http://ha'".to_owned(), "", "either token or token_file"),
        (format!("url: 'http://ha', token: '{TOKEN}', token_file: 'f'"), "", "either token or token_file"),
        (format!("url: 'http://ha', token_file: '{TOKEN}'"), "", "looks like the token itself"),
        (format!("url: 'http://ha', token: '{TOKEN} x'"), "", "one word"),
        ("url: 'http://ha', token: 't', ca_file: 'ca.pem'".to_owned(), "", "https://"),
        ("url: 'http://ha', token: 't'".to_owned(), "{ id: 'Light.Desk', kind: 'light' }", "in lower case"),
    ] {
        let told = parse(&settings, devices).unwrap_err();
        assert!(told.contains(expected) && !told.contains("eyJ"), "{told}");
    }
}

#[test]
fn an_entry_with_an_entitys_id_is_never_virtual() {
    let entries = "{ id: 'lock.door', kind: 'lock' }, { id: 'lamp', kind: 'light' }";
    let home = parse("url: 'http://ha', token: 't'", entries).unwrap();
    let [entity, lamp] = &home.boards[0].devices[..] else { panic!("two devices") };
    assert!(matches!(entity.driver, Driver::HomeAssistant) && entity.device.is_behind_gateway);
    assert!(matches!(lamp.driver, Driver::Virtual(_)));
}

#[test]
fn a_token_file_is_found_beside_the_home_file_and_read_as_it_was_saved() {
    let mut home = parse("url: 'http://ha', token_file: 'token.txt'", "").unwrap();
    home.find_files_in(Path::new("/etc/home"));
    assert_eq!(settings_of(&home).token, Token::InFile("/etc/home/token.txt".into()));

    let wide: Vec<u8> = format!("\u{feff}{TOKEN}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in
        [format!("{TOKEN}\n").into_bytes(), format!("\u{feff}\"Bearer {TOKEN}\"\r\n").into_bytes(), wide]
    {
        assert_eq!(Token::parse("token.txt", &bytes).unwrap().expose(), TOKEN);
    }
    let told = Token::parse("token.txt", format!("token: {TOKEN}").as_bytes()).unwrap_err().to_string();
    assert!(told.starts_with("token.txt: a token is one word") && !told.contains("eyJ"), "{told}");
}

#[test]
fn a_gateways_rooms_change_the_meaning_of_no_word() {
    let layout = |value| serde_json::from_value::<Layout>(value).unwrap();
    let mut joined = layout(json!({ "rooms": [{ "name": "客厅", "aliases": ["lounge"] }] }));
    joined.add(&layout(json!({
        "rooms": [
            { "name": "Lounge", "aliases": ["sitting room"] },
            { "name": "Study", "aliases": ["客厅", "den", "office"] },
            { "name": "Attic", "aliases": ["den"] },
        ],
        "zones": [{ "name": "客厅", "rooms": ["Study"] }, { "name": "Upstairs", "rooms": ["Study", "Attic"] }],
    })));
    let expected = json!({
        "rooms": [
            { "name": "客厅", "aliases": ["lounge", "sitting room"] },
            { "name": "Study", "aliases": ["office"] },
            { "name": "Attic" },
        ],
        "zones": [{ "name": "Upstairs", "rooms": ["Study", "Attic"] }],
    });
    assert_eq!(joined, layout(expected));
}

#[test]
fn a_foreign_name_becomes_one_short_line() {
    assert_eq!(as_label(" Desk\n\tlamp\u{7} ").as_deref(), Some("Desk lamp"));
    assert_eq!(as_label(&"灯".repeat(100)), Some("灯".repeat(42)));
    assert_eq!(as_label(" \n"), None);
}
