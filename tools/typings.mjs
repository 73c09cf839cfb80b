// Writes the native library's typings from what napi-derive records while it compiles.
// With --check it fails instead if the committed file differs.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** @typedef {{ kind: string, name: string, def: string, js_doc?: string }} Definition */

const TYPINGS = 'ets/src/main/cpp/types/libharmony_mcp/Index.d.ts';
const HEADER = '// Generated from src/ and crates/bridge/src/seam.rs by `node tools/typings.mjs`. Do not edit.\n';

/** @returns {Definition[]} */
function record() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'typings-'));
  try {
    const env = { ...process.env, NAPI_TYPE_DEF_TMP_FOLDER: folder };
    // The same selection as scripts/test builds, so that nothing else is compiled again.
    execFileSync('cargo', ['build', '--quiet', '--locked', '--workspace', '--all-targets'], { env, stdio: 'inherit' });
    const lines = fs.readdirSync(folder).flatMap((file) => fs.readFileSync(path.join(folder, file), 'utf8').split('\n'));
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

/** @param {string} body  members, which napi-derive separates with a written-out `\n` */
function block(body) {
  const lines = body.split(/\n|\\n/).map((line) => line.trim());
  return ['{', ...lines.filter(Boolean).map((line) => `  ${line}`), '}'].join('\n');
}

/**
 * ArkTS has no anonymous object types, so each variant becomes an interface: `open` of `PlatformCall` is `OpenPlatformCall`.
 * @param {Definition} union
 */
function taggedUnion({ name, def, js_doc: doc = '' }) {
  const variants = [...def.matchAll(/\{ (kind: '(\w)(\w*)'.*?) \}/g)].map(([, fields, initial, rest]) => ({
    type: `${initial.toUpperCase()}${rest}${name}`,
    body: block(fields.replace(/, (?=\w+\??: )/g, '\n')),
  }));
  const alias = `${doc}export type ${name} =\n${variants.map(({ type }) => `  | ${type}\n`).join('')}`;
  return [alias, ...variants.map(({ type, body }) => `export interface ${type} ${body}\n`)].join('\n');
}

/** @param {Definition[]} definitions */
function render(definitions) {
  /** @param {string} name */
  const members = (name) => definitions.filter((item) => item.name === name).map((item) => item.def).join('\n');
  const items = definitions.filter(({ kind }) => kind !== 'impl').sort((a, b) => (a.name < b.name ? -1 : 1));
  const declarations = items.map((item) => {
    const { kind, name, def, js_doc: doc = '' } = item;
    if (kind === 'type') return def.includes('{ kind: ') ? taggedUnion(item) : `${doc}export type ${name} = ${def}\n`;
    if (kind === 'interface') return `${doc}export interface ${name} ${block(def)}\n`;
    if (kind === 'struct') return `${doc}export declare class ${name} ${block(members(name))}\n`;
    if (kind === 'fn') return `${doc}export declare ${def}\n`;
    throw new Error(`${name} is a ${kind}, which this script cannot declare`);
  });
  return [HEADER, ...declarations].join('\n');
}

const typings = render(record());
if (!process.argv.includes('--check')) {
  fs.writeFileSync(TYPINGS, typings);
} else if (fs.readFileSync(TYPINGS, 'utf8') !== typings) {
  console.error(`${TYPINGS} is out of date; run: node tools/typings.mjs`);
  process.exitCode = 1;
}
