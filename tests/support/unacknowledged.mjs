// Lets a bridge stop, and prints whether its callbacks were still held some time later.
import { loadNative } from '../host/load.mjs';

const { NativeBridge } = loadNative();
const bridge = new NativeBridge('{"role":"node"}', undefined, undefined, () => {}, (error, message) => {
  console.log(message.kind);
  // Only a callback that has not been released keeps the process alive for this timer.
  setTimeout(() => {
    console.log('held');
    bridge.acknowledgeStop();
  }, 500).unref();
});
