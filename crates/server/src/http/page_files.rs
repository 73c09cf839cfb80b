//! The status page's files, which hold no data and need no token.

use std::sync::Arc;

use axum::{Router, http::header, routing::get};

use super::Shared;

/// The hash is that of the script in index.html.
const POLICY: &str = "default-src 'none'; script-src 'self' 'sha256-UIseCcVH0uk5zP20P8Ly1oGnbJsA2Dt9OXLbxWko9dE='; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("../../page/index.html")),
    ("/page/style.css", "text/css; charset=utf-8", include_str!("../../page/style.css")),
    ("/page/main.mjs", SCRIPT, include_str!("../../page/main.mjs")),
    ("/page/card.mjs", SCRIPT, include_str!("../../page/card.mjs")),
    ("/page/commands.mjs", SCRIPT, include_str!("../../page/commands.mjs")),
    ("/page/feed.mjs", SCRIPT, include_str!("../../page/feed.mjs")),
    ("/page/inputs.mjs", SCRIPT, include_str!("../../page/inputs.mjs")),
    ("/page/questions.mjs", SCRIPT, include_str!("../../page/questions.mjs")),
    ("/page/slider.mjs", SCRIPT, include_str!("../../page/slider.mjs")),
    ("/page/hub.mjs", SCRIPT, include_str!("../../page/hub.mjs")),
    ("/page/text.mjs", SCRIPT, include_str!("../../page/text.mjs")),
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
    router
}
