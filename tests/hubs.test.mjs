// What both hubs promise a client on stdio.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { HOUSEHOLD, HUBS, scratchFile, startHub, until } from './support/hubs.mjs';

const LIGHT_ON = { device_id: 'light_bedroom', action: 'on' };

function* schemasIn(schema) {
  yield schema;
  for (const inner of [...Object.values(schema.properties ?? {}), ...(schema.items ? [schema.items] : [])]) yield* schemasIn(inner);
}

for (const [name, command] of Object.entries(HUBS)) {
  describe(name, { concurrency: 2 }, () => {
    for (const [mode, era] of [['legacy', 'legacy'], [{ pin: '2026-07-28' }, 'modern']]) {
      test(`the official client controls a device in the ${era} era`, async (t) => {
        const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
        await client.connect(new StdioClientTransport({ command: command[0], args: command.slice(1), env: process.env }));
        t.after(() => client.close());
        assert.equal(client.getProtocolEra(), era);
        assert.equal((await client.callTool({ name: 'control_device', arguments: LIGHT_ON })).structuredContent.outcome, 'confirmed');
        const { boards } = JSON.parse((await client.readResource({ uri: 'harmony://boards' })).contents[0].text);
        assert.deepEqual(boards.map((board) => [board.board_id, board.device_name, board.online]), [['bedroom', 'bedroom', true], ['living', 'living', true]]);
        const prompt = await client.getPrompt({ name: 'smart_home_control', arguments: { user_request: '开灯' } });
        assert.match(prompt.messages[0].content.text, /light_bedroom[^]*开灯/);
      });
    }

    test('a 2024-11-05 client works, and reads Chinese unescaped', async (t) => {
      const hub = startHub(t, command);
      const { result } = await hub.initialize('2024-11-05');
      assert.deepEqual([result.protocolVersion, result.serverInfo.name], ['2024-11-05', 'harmony-device-control']);
      assert.equal((await hub.call('get_all_devices')).total, 4);
      assert.match(hub.lines.at(-1), /客厅灯/);
    });

    test('the tool list is small and plain', async (t) => {
      const hub = startHub(t, command);
      const { tools } = (await hub.request('tools/list')).result;
      assert.ok(Buffer.byteLength(hub.lines[0]) < 12_000, `${Buffer.byteLength(hub.lines[0])} bytes`);
      for (const tool of tools) {
        assert.match(tool.name, /^[a-z_]+$/);
        assert.equal(typeof tool.inputSchema.properties, 'object');
        for (const schema of schemasIn(tool.inputSchema)) {
          assert.equal(typeof schema.type, 'string');
          assert.deepEqual(['$ref', 'anyOf', 'oneOf', 'allOf', 'format'].filter((word) => word in schema), []);
        }
      }
    });

    test('whatever a listing showed is accepted back', async (t) => {
      const hub = startHub(t, command, ['--home', HOUSEHOLD]);
      for (const device of (await hub.call('get_all_devices')).devices) {
        assert.ok((await hub.call('get_all_devices', { room: device.room, kind: device.device_type })).total > 0);
        for (const property of Object.keys((await hub.call('query_device_status', { device_id: device.device_id })).ranges)) {
          const result = await hub.call('control_device', { device_id: device.device_id, action: `set_${property}`, value: device[property] });
          assert.equal(result.state?.[property], device[property], JSON.stringify(result));
        }
      }
      assert.ok(hub.ran().length >= 6);
    });

    test('ids come back exactly, and bad lines do not stop it', async (t) => {
      const hub = startHub(t, command, [], { env: { ...process.env, HARMONY_MCP_LOG: 'trace' } });
      const ids = ['7', '"7"', '0', '9007199254740993'];
      hub.write(`not json\n\n{"jsonrpc":"2.0","method":"notifications/odd"}\n{"id":"big","x":"${'x'.repeat(20 << 20)}"}\n`);
      hub.write(ids.map((id) => `{"jsonrpc":"2.0","id":${id},"method":"ping"}\r\n`).join(''));
      assert.equal(await hub.end(), 0);
      const replies = hub.lines.map((line) => `${/"id":([^,]+)/.exec(line)[1]} ${JSON.parse(line).error?.code ?? 'ok'}`);
      assert.deepEqual(replies.sort(), ['null -32700', '"big" -32600', ...ids.map((id) => `${id} ok`)].sort());
    });

    for (const ending of ['stdin closes', 'SIGTERM', 'SIGINT']) {
      test(`a call in flight is answered when ${ending}`, async (t) => {
        const hub = startHub(t, command, ['--network', scratchFile('net.json5', { latency_ms: 200 }), '--timeout-ms', '20000']);
        const result = hub.call('control_device', LIGHT_ON);
        await until(() => hub.ran().length === 1);
        if (ending === 'stdin closes') hub.end();
        else hub.child.kill(ending);
        assert.equal((await result).outcome, 'confirmed');
        assert.equal(await hub.exited, 0);
      });
    }

    test('a scene with an unreachable board runs the rest', async (t) => {
      const hub = startHub(t, command, ['--network', scratchFile('net.json5', { events: [{ at_ms: 0, board: 'bedroom', do: 'leave' }] })]);
      await until(async () => !(await hub.call('query_device_status', { device_id: 'light_bedroom' })).online);
      const { success, details } = await hub.call('activate_scene', { scene_name: 'away' });
      assert.deepEqual([success, ...details.map((detail) => detail.outcome)], [false, 'confirmed', 'offline', 'confirmed', 'confirmed']);
      assert.deepEqual(Object.keys(hub.ran()[0]).sort(), ['action', 'at_ms', 'board', 'device_id', 'value']);
    });

    test('a broken file stops it with the file, the place and the cause', async (t) => {
      const files = [
        ['--home', '{ boards: [\n{ id: "a", devices: [{ id: "x", kind: "toaster" }] }] }', /bad\.json5:2:\d+.*toaster/],
        ['--network', '{\nloss: 10 }', /bad\.json5.*loss.*0 to 1/],
      ];
      for (const [flag, text, told] of files) {
        const hub = startHub(t, command, [flag, scratchFile('bad.json5', text)]);
        assert.equal(await hub.exited, 1);
        assert.match(hub.stderr, told);
        assert.deepEqual(hub.lines, []);
      }
    });
  });
}
