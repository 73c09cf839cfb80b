//! The bridge's requests and messages as ArkTS objects, which `kind` tells apart.

use napi_derive_ohos::napi;

use crate::values::Bytes;

/// Converts between two enums that have the same variants and fields.
macro_rules! convert {
    (
        $from:ty => $to:ty,
        pub enum $name:ident { $($variant:ident $({ $($field:ident: $type:ty),* })?,)* }
    ) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                type Source = $from;
                match value {
                    $(Source::$variant $({ $($field),* })? => Self::$variant $({ $($field: $field.into()),* })?,)*
                }
            }
        }
    };
}

macro_rules! from_arkts {
    ($($definition:tt)*) => {
        #[napi(discriminant = "kind", discriminant_case = "camelCase", object_to_js = false)]
        $($definition)*
        convert!(Request => harmony_bridge::Request, $($definition)*);
    };
}

macro_rules! to_arkts {
    ($($definition:tt)*) => {
        #[napi(discriminant = "kind", discriminant_case = "camelCase", object_from_js = false)]
        $($definition)*
        convert!(harmony_bridge::Message => Message, $($definition)*);
    };
}

harmony_bridge::with_request_enum!(from_arkts);
harmony_bridge::with_message_enum!(to_arkts);
