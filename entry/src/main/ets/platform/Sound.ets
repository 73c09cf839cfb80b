import { audio } from '@kit.AudioKit';
import { Audio } from 'harmony-mcp';
import { failure } from './Device';

const RECORDING_RATE = audio.AudioSamplingRate.SAMPLE_RATE_16000;
/** A minute, in case the button's release is never seen. */
const LONGEST_RECORDING_BYTES = RECORDING_RATE * 2 * 60;

function monoAt(samplingRate: number): audio.AudioStreamInfo {
  return {
    samplingRate,
    channels: audio.AudioChannel.CHANNEL_1,
    sampleFormat: audio.AudioSampleFormat.SAMPLE_FORMAT_S16LE,
    encodingType: audio.AudioEncodingType.ENCODING_TYPE_RAW
  };
}

/** Records until `released` settles. */
export async function record(released: Promise<void>): Promise<Audio> {
  const capturer = await audio.createAudioCapturer({
    streamInfo: monoAt(RECORDING_RATE),
    capturerInfo: { source: audio.SourceType.SOURCE_TYPE_MIC, capturerFlags: 0 }
  });
  const pcm = new Uint8Array(LONGEST_RECORDING_BYTES);
  let length = 0;
  try {
    capturer.on('readData', (buffer: ArrayBuffer): void => {
      const kept = new Uint8Array(buffer).subarray(0, pcm.length - length);
      pcm.set(kept, length);
      length += kept.length;
    });
    await capturer.start();
    await released;
    await capturer.stop();
  } catch (thrown) {
    throw failure('recording', thrown);
  } finally {
    await capturer.release();
  }
  return { sampleRate: RECORDING_RATE, pcm: pcm.slice(0, length) };
}

/** Plays to the end, or until `interrupted` settles. */
export async function play(sound: Audio, interrupted: Promise<void>): Promise<void> {
  const renderer = await audio.createAudioRenderer({
    streamInfo: monoAt(sound.sampleRate),
    rendererInfo: { usage: audio.StreamUsage.STREAM_USAGE_VOICE_ASSISTANT, rendererFlags: 0 }
  });
  try {
    let rest = sound.pcm;
    let onHandedOver: () => void = () => {};
    const handedOver = new Promise<void>((resolve) => onHandedOver = resolve);
    renderer.on('writeData', (buffer: ArrayBuffer): void => {
      if (rest.length === 0) {
        onHandedOver();
      }
      // The system plays the whole buffer, so what is not speech must be silence.
      new Uint8Array(buffer).fill(0).set(rest.subarray(0, buffer.byteLength));
      rest = rest.subarray(buffer.byteLength);
    });
    await renderer.start();
    if (await Promise.race([handedOver.then(() => true), interrupted.then(() => false)])) {
      await renderer.drain();
    }
    await renderer.stop();
  } catch (thrown) {
    throw failure('playing', thrown);
  } finally {
    await renderer.release();
  }
}
