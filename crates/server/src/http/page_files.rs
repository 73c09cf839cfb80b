//! The status page's files, which hold no data and need no token.

use std::sync::Arc;

use axum::{
    Router,
    http::{StatusCode, header},
    routing::get,
};
use harmony_home::Language;
use serde_json::json;

use super::{Shared, json_response};
use crate::household::phrases;

/// The hash is that of the script in index.html.
const POLICY: &str = "default-src 'none'; script-src 'self' 'sha256-UIseCcVH0uk5zP20P8Ly1oGnbJsA2Dt9OXLbxWko9dE='; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! script {
    ($name:literal) => {
        (concat!("/page/", $name), SCRIPT, include_str!(concat!("../../page/", $name)))
    };
}

const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("../../page/index.html")),
    ("/page/style.css", "text/css; charset=utf-8", include_str!("../../page/style.css")),
    script!("card.mjs"),
    script!("commands.mjs"),
    script!("details.mjs"),
    script!("devices.mjs"),
    script!("feed.mjs"),
    script!("home.mjs"),
    script!("hub.mjs"),
    script!("inputs.mjs"),
    script!("main.mjs"),
    script!("plot.mjs"),
    script!("questions.mjs"),
    script!("routines.mjs"),
    script!("settings.mjs"),
    script!("slider.mjs"),
    script!("text.mjs"),
    script!("timeline.mjs"),
    script!("toast.mjs"),
    script!("wish.mjs"),
];

pub(super) fn routes() -> Router<Arc<Shared>> {
    let mut router = Router::new();
    for &(path, media_type, content) in FILES {
        let headers = [
            (header::CONTENT_TYPE, media_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router = router.route(path, get(async move || (headers, content)));
    }
    for (path, language) in
        [("/page/words-en.json", Language::English), ("/page/words-zh-CN.json", Language::Chinese)]
    {
        router = router.route(
            path,
            get(async move || json_response(StatusCode::OK, json!(phrases(language)).to_string())),
        );
    }
    router
}
