// Runs the real ArkTS sources under Node: bundled once, instantiated once for each app.
import { Console } from 'node:console';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import vm from 'node:vm';
import { build, buildSync } from 'esbuild';

/**
 * @import { App } from './kit/app.mjs'
 * @import { Library } from './library.js'
 */

const PROJECT_ROOT = fileURLToPath(new URL('../..', import.meta.url));
const NATIVE_MODULE = 'libharmony_mcp.so';
const LIBRARY_ENTRY = 'ets/Index.ets';

/** @type {Map<string, string>} */
const bundles = new Map();
/** @type {Record<string, any> | undefined} */
let nativeExports;

export function nativeFile() {
  const targetDirectory = path.resolve(PROJECT_ROOT, process.env.CARGO_TARGET_DIR || 'target');
  return path.resolve(process.env.HARMONY_MCP_NATIVE || path.join(targetDirectory, 'debug', NATIVE_MODULE));
}

/** The native library, which all boards share as it holds no global state. */
export function loadNative() {
  if (nativeExports) return nativeExports;
  const file = nativeFile();
  if (!fs.existsSync(file)) throw new Error(`${file} is missing; build it with: cargo build -p harmony-mcp-napi`);
  /** @type {{ exports: Record<string, any> }} */
  const addon = { exports: {} };
  process.dlopen(addon, file);
  return (nativeExports = addon.exports);
}

/**
 * What ets/Index.ets exports, bound to the kits of one app.
 * @param {App} app
 * @returns {Library}
 */
export const loadLibrary = (app) => loadEts(LIBRARY_ENTRY, app);

/**
 * The exports of any .ets file without ArkUI syntax.
 * @param {string} entry  a path from the project's root
 * @param {App} app
 * @param {string} [library]  the file that `harmony-mcp` stands for
 * @returns {any}
 */
export function loadEts(entry, app, library) {
  const code = bundles.get(entry) ?? buildSync(bundling(entry, library)).outputFiles[0].text;
  bundles.set(entry, code);
  return instantiate(entry, code, app, {});
}

/**
 * The exports of a page or an ability.
 * @param {string} entry
 * @param {App} app
 * @param {Record<string, unknown>} arkUi  the globals that ArkUI would provide
 * @returns {Promise<any>}
 */
export async function loadWithArkUi(entry, app, arkUi) {
  const { withoutStructs } = await import('../../tools/check-ets/structs.mjs');
  /** @type {import('esbuild').Plugin} */
  const structs = {
    name: 'structs',
    setup: ({ onLoad }) => onLoad({ filter: /\.ets$/ }, ({ path: file }) => ({ contents: withoutStructs(file, fs.readFileSync(file, 'utf8')), loader: 'ts' })),
  };
  const code = bundles.get(entry) ?? (await build({ ...bundling(entry), plugins: [structs] })).outputFiles[0].text;
  bundles.set(entry, code);
  return instantiate(entry, code, app, arkUi);
}

/** @type {(entry: string, code: string, app: App, extras: Record<string, unknown>) => unknown} */
function instantiate(entry, code, app, extras) {
  /** @type {Record<string, unknown>} */
  const kits = app.kits;
  /** @param {string} name */
  function require(name) {
    if (name === NATIVE_MODULE) return loadNative();
    if (!Object.hasOwn(kits, name)) throw new Error(`${name} has no mock in tests/host/kit`);
    return kits[name];
  }
  const module = { exports: {} };
  // On a board the console goes to the log; here stdout may be carrying MCP.
  const globals = { module, require, Date: dateOn(app.board), console: new Console(process.stderr), getContext: () => app.context, ...extras };
  vm.compileFunction(code, Object.keys(globals), { filename: `${entry}.bundle.js` })(...Object.values(globals));
  return module.exports;
}

/**
 * @param {string} entry
 * @returns {import('esbuild').BuildOptions & { write: false }}
 */
const bundling = (entry, library = `./${LIBRARY_ENTRY}`) => ({
  absWorkingDir: PROJECT_ROOT,
  entryPoints: [entry],
  bundle: true,
  write: false,
  format: 'cjs',
  platform: 'neutral',
  target: 'es2021',
  loader: { '.ets': 'ts' },
  resolveExtensions: ['.ets', '.ts'],
  alias: { 'harmony-mcp': library },
  external: ['@kit.*', NATIVE_MODULE],
  tsconfigRaw: { compilerOptions: { alwaysStrict: true, useDefineForClassFields: false } },
  logLevel: 'silent',
});

/**
 * A `Date` that reads a board's wall clock.
 * @param {{ now(): number }} board
 */
function dateOn(board) {
  return new Proxy(Date, {
    construct: (target, args) => Reflect.construct(target, args.length > 0 ? args : [board.now()]),
    get: (target, name) => (name === 'now' ? () => board.now() : Reflect.get(target, name)),
  });
}
