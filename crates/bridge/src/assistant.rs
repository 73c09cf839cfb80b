//! The app's assistant: its settings, its one conversation, and its speech.

use std::{collections::BTreeMap, sync::Arc};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use harmony_agent::{
    Assistant, Audio, Client, Endpoint, Route, SettingNames, Speech, SpeechModels, read_servers,
};
use harmony_home::{Document, Secret};
use harmony_server::{Caller, Engine, Role, Scope};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::Error;

const MODEL: SettingNames = SettingNames { url: "baseUrl", key: "apiKey", model: "model" };
const SPEECH: SettingNames =
    SettingNames { url: "speechUrl", key: "speechKey", model: "recognitionModel or speechModel" };
const NO_MODEL: &str =
    "No model is set. Give the option assistant, or call configureAssistant, with baseUrl and model.";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Settings {
    base_url: Option<String>,
    api_key: Option<Secret>,
    model: String,
    speech_url: Option<String>,
    speech_key: Option<Secret>,
    recognition_model: Option<String>,
    speech_model: Option<String>,
    voice: Option<String>,
    /// The text of an `mcpServers` file.
    servers: Option<String>,
}

/// Checks a file of settings, and gives them as JSON.
pub fn read_assistant_options(file: &[u8], name: &str) -> Result<String, Error> {
    let document = Document::new(name, file).map_err(Error::bad_config)?;
    document.parse::<Settings>().map_err(Error::bad_config)?;
    let fields: BTreeMap<String, Option<String>> = document.parse().map_err(Error::bad_config)?;
    Ok(serde_json::to_string(&fields)?)
}

fn endpoint(url: Option<&str>, key: Option<&Secret>, names: SettingNames) -> Result<Endpoint, Error> {
    Endpoint::new(url, key.map(Secret::expose), names).map_err(Error::bad_config)
}

fn unless_blank(text: Option<&str>) -> Option<&str> {
    text.filter(|text| !text.trim().is_empty())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct EncodedAudio {
    sample_rate: u32,
    base64: String,
}

struct Configured {
    conversation: tokio::sync::Mutex<Assistant>,
    speech: Speech,
}

pub(crate) struct AppAssistant {
    configured: Mutex<Option<Arc<Configured>>>,
    /// One for every configuration, so that a cancellation also reaches an earlier one's questions.
    caller: Arc<Caller>,
    /// Shared by every request since the last cancellation.
    cancel: Mutex<CancellationToken>,
}

impl AppAssistant {
    pub fn new() -> Self {
        // Other people's servers can steer the model, so it may neither edit scenes nor read the audit.
        let caller = Caller::new("(assistant)".to_owned(), Role::Operator, Scope::default());
        Self { configured: Mutex::default(), caller: Arc::new(caller), cancel: Mutex::default() }
    }

    pub fn configure(&self, engine: &Engine, settings_json: &str) -> Result<(), Error> {
        let settings: Settings = serde_json::from_str(settings_json).map_err(Error::bad_config)?;
        let model = endpoint(settings.base_url.as_deref(), settings.api_key.as_ref(), MODEL)?;
        if settings.model.trim().is_empty() {
            return Err(Error::bad_config("Set model to the model's name on the server."));
        }
        let speech_endpoint = match unless_blank(settings.speech_url.as_deref()) {
            Some(url) => endpoint(Some(url), settings.speech_key.as_ref(), SPEECH)?,
            None => model.clone(),
        };
        let mut routes = vec![("home".to_owned(), self.route_to(engine.clone()))];
        if let Some(text) = unless_blank(settings.servers.as_deref()) {
            routes.extend(read_servers("servers", text.as_bytes()).map_err(Error::bad_config)?);
        }
        // With no person to put forms to, the engine asks the app's approver.
        let client = Arc::new(Client::new(routes, None, Client::DEFAULT_TIMEOUT));
        let conversation = Assistant::new(client, model, settings.model.trim().to_owned()).into();
        let models = SpeechModels {
            recognition: settings.recognition_model,
            synthesis: settings.speech_model,
            voice: settings.voice,
        };
        let speech = Speech { endpoint: speech_endpoint, models };
        *self.configured.lock() = Some(Arc::new(Configured { conversation, speech }));
        Ok(())
    }

    fn route_to(&self, engine: Engine) -> Route {
        let caller = self.caller.clone();
        Route::InProcess(Arc::new(move |to_client| engine.pipe(caller.clone(), to_client)))
    }

    fn configured(&self) -> Result<Arc<Configured>, Error> {
        self.configured.lock().clone().ok_or_else(|| Error::bad_config(NO_MODEL))
    }

    pub fn cancel(&self) {
        std::mem::take(&mut *self.cancel.lock()).cancel();
        self.caller.withdraw_questions();
    }

    pub async fn ask(&self, text: &str, on_words: impl Fn(&str) + Send) -> Result<String, Error> {
        let configured = self.configured()?;
        let cancel = self.cancel.lock().clone();
        let reply = configured.conversation.lock().await.ask(text, &cancel, on_words).await;
        Ok(serde_json::to_string(&reply)?)
    }

    pub async fn forget(&self) -> Result<(), Error> {
        self.configured()?.conversation.lock().await.forget();
        Ok(())
    }

    pub async fn recognize(&self, sample_rate: f64, pcm: &[u8]) -> Result<String, Error> {
        let configured = self.configured()?;
        // What is no rate at all becomes 0, which the speech client refuses.
        let sample_rate = if sample_rate.fract() == 0.0 { sample_rate as u32 } else { 0 };
        let samples = pcm.chunks_exact(2).map(|pair| i16::from_le_bytes([pair[0], pair[1]])).collect();
        self.until_cancelled(configured.speech.recognize(&Audio { sample_rate, samples })).await
    }

    pub async fn synthesize(&self, text: &str) -> Result<String, Error> {
        let configured = self.configured()?;
        let audio = self.until_cancelled(configured.speech.synthesize(text)).await?;
        let pcm: Vec<u8> = audio.samples.iter().flat_map(|sample| sample.to_le_bytes()).collect();
        let encoded = EncodedAudio { sample_rate: audio.sample_rate, base64: BASE64_STANDARD.encode(pcm) };
        Ok(serde_json::to_string(&encoded)?)
    }

    async fn until_cancelled<T>(
        &self,
        speech: impl Future<Output = Result<T, impl ToString>>,
    ) -> Result<T, Error> {
        let cancel = self.cancel.lock().clone();
        match cancel.run_until_cancelled(speech).await {
            Some(result) => result.map_err(Error::speech),
            None => Err(Error::speech("The request was cancelled.")),
        }
    }
}
