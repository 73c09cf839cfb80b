//! Reading a JWT, and judging all of it but its signature.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use harmony_home::quoted;
use jsonwebtoken::{Algorithm, AlgorithmFamily};
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};

const LEEWAY_SECONDS: f64 = 5.0;
/// The start of 2025. A board without a battery begins in 1970, when no token would have expired.
const EARLIEST_REAL_TIME: f64 = 1_735_689_600.0;
/// RFC 9068's type, and the plain one that most providers write.
const ACCESS_TOKEN_TYPES: [&str; 4] = ["at+jwt", "application/at+jwt", "jwt", "application/jwt"];
/// Keycloak writes `JWT` in every header, and the real type among the claims.
const OTHER_KEYCLOAK_TYPES: [&str; 4] = ["ID", "Logout", "Offline", "Refresh"];

pub(super) struct Expected {
    pub issuer: String,
    /// Any one will do. The first is that of the settings.
    pub audiences: Vec<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Invalid {
    #[error("it is neither one of the hub's nor a signed JWT")]
    NotJwt,
    #[error("a claim is repeated, or is of the wrong type")]
    Claims,
    #[error("its algorithm is {}, and the hub checks only RS*, PS*, ES256, ES384 and EdDSA", quoted(.0))]
    Algorithm(String),
    #[error("its header has crit, and the hub knows no extension")]
    Extension,
    #[error("its type is {}, which is not an access token's", quoted(.0))]
    Type(String),
    #[error("it has the claim events, which no access token has")]
    Event,
    #[error("its claim cnf binds it to a key, and the hub takes only bearer tokens")]
    Bound,
    #[error("its claim {0} is missing or empty")]
    Missing(&'static str),
    #[error("its issuer is {found:.200}, and the hub's is {expected}")]
    Issuer { found: String, expected: String },
    #[error("its audience is {found:.200}, and the hub's is {expected}")]
    Audience { found: String, expected: String },
    #[error("the hub's clock has not been set")]
    NoClock,
    #[error("by the hub's clock it has expired")]
    Expired,
    #[error("by the hub's clock it is not valid yet")]
    Early,
    #[error("none of the provider's keys made its signature")]
    Signature,
}

impl Invalid {
    /// Whether it points to how the hub or the provider is set up, and not to one token.
    pub fn may_be_in_the_settings(&self) -> bool {
        !matches!(self, Self::NotJwt | Self::Expired | Self::Signature)
    }
}

pub(super) struct Jwt {
    pub signature: Signature,
    claims: Claims,
}

#[derive(Clone)]
pub(super) struct Signature {
    pub algorithm: Algorithm,
    pub key_id: Option<String>,
    /// The header and the claims, as they were signed.
    pub message: String,
    pub base64: String,
}

#[derive(Deserialize)]
struct Header {
    alg: String,
    kid: Option<String>,
    typ: Option<String>,
    crit: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Claims {
    iss: String,
    sub: String,
    aud: Option<Texts>,
    exp: Option<f64>,
    nbf: Option<f64>,
    scope: Option<Texts>,
    scp: Option<Texts>,
    typ: Option<Texts>,
    cnf: Option<IgnoredAny>,
    events: Option<IgnoredAny>,
}

/// Providers write each of these as one string or as a list.
#[derive(Deserialize)]
#[serde(untagged)]
enum Texts {
    One(String),
    Many(Vec<String>),
    Other(IgnoredAny),
}

fn texts(claim: &Option<Texts>) -> &[String] {
    match claim {
        Some(Texts::One(text)) => std::slice::from_ref(text),
        Some(Texts::Many(texts)) => texts,
        Some(Texts::Other(_)) | None => &[],
    }
}

fn decode<T: DeserializeOwned>(part: &str) -> Option<T> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(part).ok()?).ok()
}

impl Jwt {
    pub fn read(token: &str) -> Result<Self, Invalid> {
        let (message, signature) = token.rsplit_once('.').ok_or(Invalid::NotJwt)?;
        let (header, claims) = message.split_once('.').ok_or(Invalid::NotJwt)?;
        let header: Header = decode(header).filter(|_| !claims.contains('.')).ok_or(Invalid::NotJwt)?;
        let algorithm = match header.alg.parse::<Algorithm>() {
            // With a shared secret, whoever can check a token can make one.
            Ok(algorithm) if algorithm.family() != AlgorithmFamily::Hmac => algorithm,
            _ => return Err(Invalid::Algorithm(header.alg)),
        };
        if header.crit.is_some() {
            return Err(Invalid::Extension);
        }
        if let Some(typ) = header.typ
            && !ACCESS_TOKEN_TYPES.iter().any(|known| known.eq_ignore_ascii_case(&typ))
        {
            return Err(Invalid::Type(typ));
        }
        Ok(Self {
            claims: decode(claims).ok_or(Invalid::Claims)?,
            signature: Signature {
                algorithm,
                key_id: header.kid,
                message: message.to_owned(),
                base64: signature.to_owned(),
            },
        })
    }

    /// Whether it claims to be a bearer's access token for this hub, at `now` in seconds since 1970.
    pub fn check(&self, expected: &Expected, now: f64) -> Result<(), Invalid> {
        let claims = &self.claims;
        if let Some(typ) = texts(&claims.typ).iter().find(|typ| OTHER_KEYCLOAK_TYPES.contains(&typ.as_str()))
        {
            return Err(Invalid::Type(typ.clone()));
        }
        if claims.events.is_some() {
            return Err(Invalid::Event);
        }
        if claims.cnf.is_some() {
            return Err(Invalid::Bound);
        }
        if claims.sub.trim().is_empty() {
            return Err(Invalid::Missing("sub"));
        }
        if claims.iss != expected.issuer {
            let found = format!("{:?}", claims.iss);
            return Err(Invalid::Issuer { found, expected: format!("{:?}", expected.issuer) });
        }
        let audiences = texts(&claims.aud);
        if audiences.is_empty() {
            return Err(Invalid::Missing("aud"));
        }
        if !audiences.iter().any(|audience| expected.audiences.contains(audience)) {
            let found = format!("{audiences:?}");
            return Err(Invalid::Audience { found, expected: format!("{:?}", expected.audiences[0]) });
        }
        self.lasts(now).map(drop)
    }

    pub fn lasts(&self, now: f64) -> Result<Duration, Invalid> {
        let expiry = self.claims.exp.ok_or(Invalid::Missing("exp"))? + LEEWAY_SECONDS;
        if now < EARLIEST_REAL_TIME {
            return Err(Invalid::NoClock);
        }
        if self.claims.nbf.is_some_and(|start| start > now + LEEWAY_SECONDS) {
            return Err(Invalid::Early);
        }
        if expiry <= now {
            return Err(Invalid::Expired);
        }
        Ok(Duration::from_secs_f64((expiry - now).min(u32::MAX.into())))
    }

    pub fn subject(&self) -> &str {
        &self.claims.sub
    }

    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        let lists = texts(&self.claims.scope).iter().chain(texts(&self.claims.scp));
        lists.flat_map(|list| list.split_whitespace())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::{Value, json};

    use super::*;

    const NOW: f64 = 1_800_000_000.0;

    fn judge(claims: &Value, now: f64) -> Result<Duration, Invalid> {
        let part = |json: &Value| URL_SAFE_NO_PAD.encode(json.to_string());
        let jwt = Jwt::read(&format!("{}.{}.", part(&json!({ "alg": "RS256" })), part(claims)))?;
        jwt.check(&Expected { issuer: "provider".to_owned(), audiences: vec!["hub".to_owned()] }, now)?;
        jwt.lasts(now)
    }

    fn good() -> Value {
        json!({ "iss": "provider", "aud": "hub", "sub": "me", "exp": NOW + 60.0 })
    }

    #[test]
    fn a_clock_that_was_never_set_revives_no_token() {
        assert_eq!(judge(&good(), NOW), Ok(Duration::from_secs(65)));
        assert_eq!(judge(&good(), 3600.0), Err(Invalid::NoClock));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn text_is_no_jwt(text in r"\PC{0,20}(\.[\w-]{0,20}){0,4}") {
            prop_assert!(Jwt::read(&text).is_err());
        }

        #[test]
        fn a_token_is_good_only_between_its_times(start in any::<f64>(), end in any::<f64>()) {
            let mut claims = good();
            claims["nbf"] = json!(start);
            claims["exp"] = json!(end);
            prop_assert_eq!(judge(&claims, NOW).is_ok(), start <= NOW + 5.0 && end > NOW - 5.0);
        }

        #[test]
        fn a_stranger_cannot_break_or_swell_a_line_of_the_log(claim in "iss|aud", text in "(?s).{0,2000}\n") {
            let mut claims = good();
            claims[claim] = json!(text);
            let why = judge(&claims, NOW).unwrap_err().to_string();
            prop_assert!(why.chars().count() < 300 && !why.contains(char::is_control), "{}", why);
        }
    }
}
