// Makes the library panic, which a debug build does on request, and prints what came of it.
import { loneBoard } from './lone-board.mjs';

const cleanUp = [];
const { bridge } = loneBoard({ after: (step) => cleanUp.push(step) });
await bridge.init();
const { code } = await bridge.channel.request({ kind: 'debugPanic', text: '100%s%n%{public}d\0end' }).catch((error) => error);
console.log(JSON.stringify({ code, stillServes: await bridge.controlWithConfirm({ device_id: 'light_living', action: 'off' }) }));
await cleanUp[0]();
// The log's own thread may still be writing.
setTimeout(() => {}, 300);
