//! Recognition and synthesis over the OpenAI-compatible audio routes.

use std::io::Cursor;

use hound::{SampleFormat, WavReader, WavSpec, WavWriter};
use reqwest::multipart::{Form, Part};
use serde::{Deserialize, Serialize};

use crate::{
    AudioError, Endpoint, SpeechError,
    endpoint::{filled_in, read_at_most},
};

/// OpenAI's limits on a recording and on a text to speak.
const MAX_AUDIO_BYTES: usize = 25 << 20;
const MAX_TEXT_CHARS: usize = 4096;

/// One channel of 16-bit samples.
#[derive(Debug, PartialEq)]
pub struct Audio {
    pub sample_rate: u32,
    pub samples: Vec<i16>,
}

impl Audio {
    pub fn from_wav(mut wav: Vec<u8>) -> Result<Self, AudioError> {
        if wav.len() > MAX_AUDIO_BYTES {
            return Err(AudioError::TooLong(MAX_AUDIO_BYTES >> 20));
        }
        state_true_length(&mut wav);
        let mut reader = WavReader::new(Cursor::new(wav)).map_err(AudioError::Unreadable)?;
        let WavSpec { channels, sample_rate, bits_per_sample, sample_format } = reader.spec();
        let all: Result<Vec<f32>, _> = match sample_format {
            SampleFormat::Float => {
                reader.samples::<f32>().map(|sample| sample.map(|it| it * 32768.0)).collect()
            }
            SampleFormat::Int => reader
                .samples::<i32>()
                .map(|sample| sample.map(|it| it as f32 * 2_f32.powi(16 - i32::from(bits_per_sample))))
                .collect(),
        };
        let mix = |frame: &[f32]| (frame.iter().sum::<f32>() / frame.len() as f32) as i16;
        let samples = all.map_err(AudioError::Unreadable)?.chunks(channels.into()).map(mix).collect();
        Ok(Self { sample_rate, samples })
    }

    pub fn to_wav(&self) -> Vec<u8> {
        let spec = WavSpec {
            channels: 1,
            sample_rate: self.sample_rate,
            bits_per_sample: 16,
            sample_format: SampleFormat::Int,
        };
        let mut wav = Cursor::new(Vec::new());
        let mut writer = WavWriter::new(&mut wav, spec).expect("memory takes every write");
        for sample in &self.samples {
            writer.write_sample(*sample).expect("memory takes every write");
        }
        writer.finalize().expect("memory takes every write");
        wav.into_inner()
    }
}

/// A server or recorder that streams a WAV file writes its header before it knows the length.
fn state_true_length(wav: &mut [u8]) -> Option<()> {
    let field = wav.windows(4).take(4096).position(|tag| tag == b"data")? + 4;
    let stated = u32::from_le_bytes(wav.get(field..field + 4)?.try_into().ok()?);
    let real = (wav.len() - field - 4) as u32;
    let frame = u32::from(*wav.get(32)?).max(1);
    if stated == 0 || stated > real {
        wav[field..field + 4].copy_from_slice(&(real - real % frame).to_le_bytes());
    }
    Some(())
}

/// Each defaults to OpenAI's, whose names most local servers answer to.
#[derive(Clone, Default)]
pub struct SpeechModels {
    pub recognition: Option<String>,
    pub synthesis: Option<String>,
    pub voice: Option<String>,
}

#[derive(Clone)]
pub struct Speech {
    pub endpoint: Endpoint,
    pub models: SpeechModels,
}

#[derive(Deserialize)]
struct Transcription {
    text: String,
}

#[derive(Serialize)]
struct SynthesisRequest<'a> {
    model: &'a str,
    voice: &'a str,
    input: String,
    response_format: &'a str,
}

impl Speech {
    pub async fn recognize(&self, audio: &Audio) -> Result<String, SpeechError> {
        if audio.samples.is_empty()
            || audio.samples.len() > MAX_AUDIO_BYTES / 2
            || !(8000..=192_000).contains(&audio.sample_rate)
        {
            return Err(SpeechError::BadRecording(MAX_AUDIO_BYTES >> 20));
        }
        let response =
            self.endpoint.post("audio/transcriptions", |request| request.multipart(self.form(audio))).await?;
        let answer = read_at_most(response, 1 << 20).await?;
        let Transcription { text } =
            serde_json::from_slice(&answer).map_err(|_| self.endpoint.not_understood("a transcription"))?;
        filled_in(Some(&text)).map(str::to_owned).ok_or(SpeechError::NothingHeard)
    }

    fn form(&self, audio: &Audio) -> Form {
        let model = filled_in(self.models.recognition.as_deref()).unwrap_or("whisper-1");
        let file = Part::bytes(audio.to_wav()).file_name("speech.wav");
        Form::new()
            .text("model", model.to_owned())
            .text("response_format", "json")
            .part("file", file.mime_str("audio/wav").expect("it is a media type"))
    }

    pub async fn synthesize(&self, text: &str) -> Result<Audio, SpeechError> {
        let body = SynthesisRequest {
            model: filled_in(self.models.synthesis.as_deref()).unwrap_or("tts-1"),
            voice: filled_in(self.models.voice.as_deref()).unwrap_or("alloy"),
            // The end is kept, because that is where a notice of failure stands.
            input: text.chars().skip(text.chars().count().saturating_sub(MAX_TEXT_CHARS)).collect(),
            response_format: "wav",
        };
        let response = self.endpoint.post("audio/speech", |request| request.json(&body)).await?;
        Audio::from_wav(read_at_most(response, MAX_AUDIO_BYTES).await?).map_err(SpeechError::BadAudio)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wav_file_reads_the_same_when_its_header_does_not_know_its_length() {
        let audio = Audio { sample_rate: 24_000, samples: vec![0, 1, -1, i16::MAX, i16::MIN] };
        for length in [10, 0, u32::MAX, 0x7fff_f000] {
            let mut wav = audio.to_wav();
            wav[40..44].copy_from_slice(&length.to_le_bytes());
            assert_eq!(Audio::from_wav(wav).unwrap(), audio);
        }
        assert!(Audio::from_wav(b"ID3 an mp3".to_vec()).unwrap_err().to_string().contains("not a WAV"));
    }
}
