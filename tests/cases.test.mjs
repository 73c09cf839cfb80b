// Every sample call, against a fresh demo home or its own, through both hubs.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { HUBS, ROOT, partOf, readLines, scratchFile, startHub } from './support/hubs.mjs';

const cases = ['tool-calls', 'loose-input', 'more-input'].flatMap((name) => readLines(`${ROOT}/tests/cases/${name}.jsonl`));

for (const [name, command] of Object.entries(HUBS)) {
  describe(name, { concurrency: 2 }, () => {
    for (const { why, home, call, arguments: args, expect, ran } of cases) {
      test(why, async (t) => {
        const hub = startHub(t, command, home ? ['--home', scratchFile('home.json5', home)] : []);
        await hub.initialize();
        const { result } = await hub.request('tools/call', { name: call, arguments: args });
        assert.deepEqual(partOf(result.structuredContent, expect), expect);
        assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
        assert.equal(result.isError, !expect.success);
        assert.equal(await hub.end(), 0);
        assert.equal(hub.ran().length, ran);
      });
    }
  });
}
