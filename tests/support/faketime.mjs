// Giving a process a false time of day.
import { execFileSync } from 'node:child_process';

/** Its environment, with libfaketime's `settings`. Uptime stays true. */
export function withFalseClock(settings) {
  const library = execFileSync('dpkg', ['-L', 'libfaketime'], { encoding: 'utf8' }).match(/\S+libfaketimeMT\.so\.1/)[0];
  return { ...process.env, LD_PRELOAD: library, FAKETIME_DONT_FAKE_MONOTONIC: '1', ...settings };
}
