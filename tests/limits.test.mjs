// The stated limits, with the hub's memory capped. The runner's timeout is the cap on time.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { homeOf } from '../tools/bench/figures.mjs';
import { HUBS, scratchFile, startHub, until } from './support/hubs.mjs';

const MIB = 1 << 20;
/** Node reserves most of its share before it runs a line. */
const CAPS = { 'harmony-mcp serve': 128 * MIB, 'scripts/hub': 640 * MIB };

for (const [name, command] of Object.entries(HUBS)) {
  const capped = (t, ...flags) => startHub(t, ['prlimit', `--data=${CAPS[name]}`, ...command], flags);

  describe(name, { timeout: 120_000 }, () => {
    test('a line longer than its memory, and one nested too deep, are refused', async (t) => {
      const [hub, chunk] = [capped(t), Buffer.alloc(MIB, 'x')];
      for (let sent = 0; sent <= CAPS[name]; sent += MIB) if (!hub.child.stdin.write(chunk)) await once(hub.child.stdin, 'drain');
      hub.write(`\n${'['.repeat(MIB - 1)}\n`);
      assert.equal((await hub.call('get_all_devices')).total, 4);
      assert.deepEqual(hub.lines.slice(0, 2).map((line) => /1048576 bytes|128 deep/.exec(line)?.[0]), ['1048576 bytes', '128 deep']);
    });

    test('a home file without end, or with too many devices, is refused', async (t) => {
      for (const [file, told] of [['/dev/zero', /limit of 8 MiB/], [scratchFile('home.json5', homeOf(10_001, 4)), /10,?000/]]) {
        const hub = capped(t, '--home', file);
        assert.equal(await hub.exited, 1);
        assert.match(hub.stderr, told);
      }
    });

    test('the largest home is listed whole, in pages of 16 KiB', async (t) => {
      const [hub, seen] = [capped(t, '--home', scratchFile('home.json5', homeOf(10_000, 4))), new Set()];
      for (let cursor = ''; cursor !== undefined; ) {
        const page = await hub.call('get_all_devices', { cursor });
        assert.ok(Buffer.byteLength(JSON.stringify(page)) <= 16 * 1024);
        page.devices.forEach((device) => seen.add(device.device_id));
        cursor = page.next_cursor;
      }
      assert.equal(seen.size, 10_000);
    });

    test('a client that reads nothing is made to wait, and then gets every answer', async (t) => {
      const hub = capped(t, '--home', scratchFile('home.json5', homeOf(200, 4)));
      await hub.initialize();
      hub.child.stdout.pause();
      const reads = Array.from({ length: 300 }, () => hub.request('resources/read', { uri: 'harmony://devices/all' }));
      const idle = async () => {
        const cpuTime = () => fs.readFileSync(`/proc/${hub.child.pid}/stat`, 'utf8').split(' ').slice(13, 15).join();
        const before = cpuTime();
        await setTimeout(500);
        return cpuTime() === before;
      };
      await until(idle);
      const command = hub.call('control_device', { device_id: 'light_0', action: 'toggle' });
      await until(idle);
      assert.deepEqual(hub.ran(), []);
      hub.child.stdout.resume();
      assert.ok((await Promise.all(reads)).every((read) => read.result.contents[0].text.endsWith('"total":200}')));
      assert.equal((await command).outcome, 'confirmed');
    });

    test('past 4,096 commands in flight the answer is busy, and queries go on', async (t) => {
      const hub = capped(t, '--timeout-ms', '100000', '--network', scratchFile('net.json5', { events: [{ board: 'bedroom', do: 'cut' }] }));
      const calls = Array.from({ length: 4097 }, () => hub.call('control_device', { device_id: 'light_bedroom', action: 'toggle' }));
      calls.forEach((call) => call.catch(() => {}));
      assert.equal((await calls.at(-1)).code, 'busy');
      assert.deepEqual([(await hub.call('get_all_devices')).total, hub.lines.length], [4, 2]);
    });
  });
}
