//! Bytes, rows and platform calls, as they cross to and from ArkTS.

use harmony_link::{Call, CallId, Row, STORE_ID};
use napi_derive_ohos::napi;
use napi_ohos::bindgen_prelude::{Either, Uint8Array};

#[napi(transparent, object_to_js = false)]
pub struct Bytes(Either<String, Uint8Array>);

impl From<Bytes> for Vec<u8> {
    fn from(bytes: Bytes) -> Self {
        match bytes.0 {
            Either::A(text) => text.into_bytes(),
            Either::B(array) => array.to_vec(),
        }
    }
}

/// Rows cross as one list in which each key is followed by its value.
pub fn into_rows(flat: Vec<String>) -> Vec<Row> {
    flat.chunks_exact(2)
        .map(|pair| Row { key: pair[0].as_str().into(), value: pair[1].as_str().into() })
        .collect()
}

fn flatten(rows: &[Row]) -> Vec<String> {
    rows.iter().flat_map(|row| [row.key.to_string(), row.value.to_string()]).collect()
}

/// A write's `rows` hold each key followed by its value. It then pushes to `networkIds`, if there are any.
#[napi(discriminant = "kind", discriminant_case = "camelCase", object_from_js = false)]
pub enum PlatformCall {
    Open { id: u32, store_id: &'static str },
    ListNeighbours { id: u32 },
    Read { id: u32, key: String },
    Scan { id: u32, prefix: String },
    Write { id: u32, rows: Vec<String>, network_ids: Vec<String>, key_prefix: Option<&'static str> },
}

impl PlatformCall {
    pub fn new(id: CallId, call: Call) -> Self {
        match call {
            Call::Open => Self::Open { id, store_id: STORE_ID },
            Call::ListNeighbours => Self::ListNeighbours { id },
            Call::Read { key } => Self::Read { id, key: key.to_string() },
            Call::Scan { prefix } => Self::Scan { id, prefix },
            Call::Write { rows, push } => Self::Write {
                id,
                rows: flatten(&rows),
                key_prefix: push.as_ref().and_then(|push| push.key_prefix),
                network_ids: push.map(|push| push.network_ids).unwrap_or_default(),
            },
        }
    }
}
