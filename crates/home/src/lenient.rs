//! Reading values as people type them: text with spaces at its edges, and numbers or booleans in quotes.
//!
//! A type that asks for any value, as a secret does, gets it as it is written.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, IntoDeserializer, MapAccess, SeqAccess, Visitor},
};
use unicode_normalization::UnicodeNormalization;

/// The parser recurses, even through what is passed over.
const MAX_DEPTH: usize = 64;
const NOT_A_NUMBER: &str = "expected a plain number, such as 17 or 0.5";

pub(crate) struct Lenient<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(Nested { inner: deserializer, depth: 0 }).map(Self)
    }
}

/// A deserializer, a seed, a list or a map, which hands the leniency on to what is inside it.
struct Nested<T> {
    inner: T,
    depth: usize,
}

#[derive(Clone, Copy)]
enum Wanted {
    AsWritten,
    Text,
    Number,
    Boolean,
    Variant,
}

struct Reader<V> {
    inner: V,
    depth: usize,
    wanted: Wanted,
}

macro_rules! ask {
    ($wanted:ident by $through:ident: $($method:ident $(($($ignored:ty),*))?),*) => {$(
        fn $method<V: Visitor<'de>>(self, $($(_: $ignored,)*)? inner: V) -> Result<V::Value, D::Error> {
            self.inner.$through(Reader { inner, depth: self.depth, wanted: Wanted::$wanted })
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Nested<D> {
    type Error = D::Error;

    ask!(AsWritten by deserialize_any: deserialize_any, deserialize_ignored_any, deserialize_bytes, deserialize_byte_buf);
    ask!(AsWritten by deserialize_unit: deserialize_unit, deserialize_unit_struct(&'static str));
    ask!(AsWritten by deserialize_option: deserialize_option);
    ask!(AsWritten by deserialize_seq: deserialize_seq, deserialize_tuple(usize), deserialize_tuple_struct(&'static str, usize));
    ask!(AsWritten by deserialize_map: deserialize_map, deserialize_struct(&'static str, &'static [&'static str]));
    ask!(Text by deserialize_str: deserialize_str, deserialize_string, deserialize_char, deserialize_identifier);
    ask!(Number by deserialize_any: deserialize_u8, deserialize_u16, deserialize_u32, deserialize_u64, deserialize_f32);
    ask!(Number by deserialize_any: deserialize_i8, deserialize_i16, deserialize_i32, deserialize_i64, deserialize_f64);
    ask!(Boolean by deserialize_any: deserialize_bool);
    // No file has a variant with fields.
    ask!(Variant by deserialize_str: deserialize_enum(&'static str, &'static [&'static str]));

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        inner: V,
    ) -> Result<V::Value, D::Error> {
        inner.visit_newtype_struct(self)
    }
}

impl<V> Reader<V> {
    fn deeper<T, E: Error>(&self, inner: T) -> Result<Nested<T>, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format!("this is nested more than {MAX_DEPTH} deep")));
        }
        Ok(Nested { inner, depth: self.depth + 1 })
    }
}

macro_rules! pass_on {
    ($($method:ident($type:ty)),*) => {$(
        fn $method<E: Error>(self, value: $type) -> Result<V::Value, E> {
            self.inner.$method(value)
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Reader<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    pass_on!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128));

    fn visit_f64<E: Error>(self, number: f64) -> Result<V::Value, E> {
        let whole = number as i64;
        match self.wanted {
            Wanted::Number if whole as f64 == number => self.inner.visit_i64(whole),
            _ => self.inner.visit_f64(number),
        }
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<V::Value, E> {
        match self.wanted {
            Wanted::AsWritten => self.inner.visit_str(text),
            Wanted::Text => self.inner.visit_str(text.trim()),
            Wanted::Variant => self.inner.visit_enum(text.trim().to_lowercase().into_deserializer()),
            Wanted::Boolean => match text.trim().to_lowercase().parse() {
                Ok(flag) => self.inner.visit_bool(flag),
                Err(_) => Err(E::custom("expected true or false")),
            },
            Wanted::Number => {
                let digits = narrowed(text.trim());
                if let Ok(whole) = digits.parse() {
                    return self.inner.visit_u64(whole);
                }
                match digits.parse() {
                    Ok(number) => self.visit_f64(number),
                    Err(_) => Err(E::custom(NOT_A_NUMBER)),
                }
            }
        }
    }

    fn visit_unit<E: Error>(self) -> Result<V::Value, E> {
        match self.wanted {
            Wanted::Number => Err(E::custom(NOT_A_NUMBER)),
            _ => self.inner.visit_unit(),
        }
    }

    fn visit_none<E: Error>(self) -> Result<V::Value, E> {
        self.inner.visit_none()
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.inner.visit_some(Nested { inner, depth: self.depth })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<V::Value, A::Error> {
        let items = self.deeper(items)?;
        self.inner.visit_seq(items)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<V::Value, A::Error> {
        let fields = self.deeper(fields)?;
        self.inner.visit_map(fields)
    }
}

/// Full-width digits and signs as ASCII ones. Other compatibility forms would turn 5² into 52.
fn narrowed(text: &str) -> String {
    let narrow = |c: char| if ('！'..='～').contains(&c) { c.nfkc().next().unwrap_or(c) } else { c };
    text.chars().map(narrow).collect()
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Nested<S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, inner: D) -> Result<S::Value, D::Error> {
        self.inner.deserialize(Nested { inner, depth: self.depth })
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Nested<A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, inner: S) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_element_seed(Nested { inner, depth: self.depth })
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Nested<A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, inner: S) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_key_seed(Nested { inner, depth: self.depth })
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, inner: S) -> Result<S::Value, A::Error> {
        self.inner.next_value_seed(Nested { inner, depth: self.depth })
    }
}
