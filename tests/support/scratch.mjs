// Files that last as long as the process.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** @param {string} file */
export const readLines = (file) => fs.readFileSync(file, 'utf8').split('\n').filter(Boolean).map((line) => JSON.parse(line));

// Removed on exit, since a test's own hooks would run before its processes had stopped writing.
const SCRATCH = fs.mkdtempSync(path.join(os.tmpdir(), 'harmony-test-'));
process.on('exit', () => fs.rmSync(SCRATCH, { recursive: true, force: true, maxRetries: 5 }));

export const scratch = () => fs.mkdtempSync(path.join(SCRATCH, path.sep));

/**
 * @param {string} name
 * @param {unknown} content
 */
export function scratchFile(name, content) {
  const file = path.join(scratch(), name);
  fs.writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  return file;
}
