// `harmony-mcp node` as a board would run it: the real MCPBridge.ets and native library, on the home's broker.
import fs from 'node:fs';
import { parseArgs } from 'node:util';
import { Network } from './kit/network.mjs';
import { loadLibrary } from './load.mjs';

const text = /** @type {const} */ ({ type: 'string', default: '' });
const { values: flags } = parseArgs({ options: { home: text, board: text, 'data-dir': text, trace: text } });

const network = new Network();
network.on('log', (_board, { level, tag, text }) => console.error(`${level} ${tag}: ${text}`));
const app = network.addBoard(flags.board).launch();
const { MCPBridge, VirtualDevices } = loadLibrary(app);
const options = {
  role: /** @type {const} */ ('node'),
  boardId: flags.board,
  home: fs.readFileSync(flags.home),
  dataDir: flags['data-dir'],
  virtualDevices: new VirtualDevices(flags.trace),
  joinCode: process.env.HARMONY_MCP_JOIN,
  store: false,
};
// Node would exit while only the library's own threads had work to do.
process.stdin.resume();
await new MCPBridge(app.context, options).init();
