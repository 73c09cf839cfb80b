// Prints the licences of the crates that a package is built from, and fails on one that is not permissive.
// Usage: node tools/licences.mjs PACKAGE TARGET
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import satisfies from 'spdx-satisfies';

const ALLOWED = ['Apache-2.0', 'MIT', 'MIT-0', 'ISC', 'BSD-2-Clause', 'BSD-3-Clause', 'Unicode-3.0', 'Zlib', 'CDLA-Permissive-2.0'];
const [name, target] = process.argv.slice(2);

/** @param {string[]} args */
const cargo = (...args) => execFileSync('cargo', [...args, '--locked', '--quiet'], { encoding: 'utf8', maxBuffer: Infinity });

const used = new Set(cargo('tree', '-p', name, '--target', target, '--edges', 'normal,no-proc-macro', '--prefix', 'none').match(/^\S+ v\S+/gm));
/** @type {Array<{ name: string, version: string, license: string | null, manifest_path: string, source: string | null }>} */
const packages = JSON.parse(cargo('metadata', '--format-version', '1', '--filter-platform', target)).packages;

/**
 * Each text, with the crates that come under it.
 * @type {Map<string, string[]>}
 */
const notices = new Map();
for (const crate of packages.filter((it) => it.source && used.has(`${it.name} v${it.version}`))) {
  const title = `${crate.name} ${crate.version} (${crate.license})`;
  if (!crate.license || !satisfies(crate.license.replaceAll('/', ' OR '), ALLOWED)) throw new Error(`${title} is under no licence that this project accepts`);
  const folder = path.dirname(crate.manifest_path);
  const files = fs.readdirSync(folder, { withFileTypes: true }).filter((file) => file.isFile() && /^(licen[cs]e|copying|notice)/i.test(file.name));
  const texts = files.map((file) => fs.readFileSync(path.join(folder, file.name), 'utf8').trim());
  for (const text of texts.length > 0 ? texts : ['These crates name their licences and ship no text.']) notices.set(text, [...(notices.get(text) ?? []), title]);
}
notices.set(fs.readFileSync(new URL('../crates/home/NOTICE', import.meta.url), 'utf8').trim(), ['The table of traditional characters']);
for (const [text, titles] of notices) console.log(`${'='.repeat(72)}\n${titles.join('\n')}\n\n${text}\n`);
