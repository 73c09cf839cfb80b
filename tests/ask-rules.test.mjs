// The rules alone and beside a model, through the command, the bridge and our app.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { startHome } from './host/home.mjs';
import { Network } from './host/kit/network.mjs';
import { HOUSEHOLD, readLines, scratch, scratchFile } from './support/hubs.mjs';
import { SPOKEN, control, launch, scriptedModel, wav } from './support/model.mjs';
import { launchApp } from './support/screen.mjs';
import { freePort } from './support/zigbee.mjs';

const TOGETHER = { concurrency: 4 };
const PLAIN = '打开吊灯';
const VAGUE = '让屋里有点过节的气氛';

const ranIn = (trace) => readLines(trace).map((line) => `${line.device_id} ${line.action}`);
const outcomesOf = ({ outcomes }) => outcomes.map((it) => `${it.device_id} ${it.outcome}`);
const nowhere = async () => ({ baseUrl: `http://127.0.0.1:${await freePort()}/v1` });
const inHousehold = (trace) => ['--home', HOUSEHOLD, '--trace', trace, '--timeout-ms', '20000'];

async function bridgeWith(t, assistant) {
  const trace = scratchFile('trace.jsonl', '');
  const home = await startHome({ home: HOUSEHOLD, traceFile: trace, timeoutMs: 20_000, hubOptions: { assistant } });
  t.after(() => home.close());
  return { bridge: home.hub, ran: () => ranIn(trace) };
}

const WAYS = {
  async 'harmony-mcp ask'(t, request, { model, rules, room } = {}) {
    const trace = scratchFile('trace.jsonl', '');
    const flags = Object.entries({ model: model && 'm', rules, room }).flatMap(([name, value]) => (value ? [`--${name}`, value] : []));
    const { code, stdout } = await launch(t, ['ask', request, '--json', ...flags, ...inHousehold(trace)], model && { OPENAI_BASE_URL: model.baseUrl });
    const reply = JSON.parse(stdout);
    assert.equal(code, reply.error ? 1 : 0);
    return { reply, ran: ranIn(trace) };
  },
  async 'MCPBridge.ask'(t, request, { model, rules, room } = {}) {
    const { bridge, ran } = await bridgeWith(t, model && { baseUrl: model.baseUrl, model: 'm', rules });
    let streamed = '';
    const reply = await bridge.ask(request, (text) => (streamed += text), room);
    assert.equal(streamed, reply.response);
    return { reply, ran: ran() };
  },
};

for (const [way, ask] of Object.entries(WAYS)) {
  describe(way, TOGETHER, () => {
    test('with no model the rules answer', async (t) => {
      const { reply, ran } = await ask(t, PLAIN);
      assert.deepEqual([reply.understood_by, reply.iterations, reply.error, reply.notice, reply.code], ['rules', 0, undefined, undefined, undefined]);
      assert.deepEqual([outcomesOf(reply), ran, reply.spoken], [['ceiling confirmed'], ['ceiling on'], reply.response]);
      assert.match(reply.response, /吊灯已打开/);
    });

    test('with no model, what is not understood is an error and nothing runs', async (t) => {
      const { reply, ran } = await ask(t, `${PLAIN}，${VAGUE}`);
      assert.deepEqual([reply.understood_by, reply.code, reply.outcomes, ran], ['rules', 'not_understood', [], []]);
      assert.match(reply.error, /model/);
      assert.match(reply.spoken, /过节/);
    });

    test('the room says which light is meant', async (t) => {
      const [placed, unplaced] = await Promise.all([ask(t, '开灯', { room: 'study' }), ask(t, '开灯')]);
      assert.deepEqual(placed.ran, ['lamp_11 on']);
      assert.deepEqual([unplaced.reply.code, unplaced.reply.error, unplaced.ran], ['ambiguous_device', undefined, []]);
    });

    test('what was left undone is a notice, and is said once', async (t) => {
      const { reply, ran } = await ask(t, '打开吊灯和电暖器');
      assert.deepEqual([outcomesOf(reply).sort(), ran], [['ceiling confirmed', 'heater refused'], ['ceiling on']]);
      assert.deepEqual([reply.code, reply.notice, reply.spoken], ['approval_required', reply.response, reply.response]);
    });

    test('first: the model gets only what the rules do not understand, and all of it', async (t) => {
      const model = await scriptedModel(t, ['好的。']);
      for (const request of [PLAIN, '开灯', '吊灯亮度调到200']) assert.equal((await ask(t, request, { model, rules: 'first' })).reply.understood_by, 'rules');
      assert.deepEqual(model.requests, []);
      const { reply, ran } = await ask(t, `${PLAIN}，${VAGUE}`, { model, rules: 'first' });
      assert.deepEqual([reply.understood_by, reply.response, reply.code, reply.error, ran], ['model', '好的。', undefined, undefined, []]);
      assert.deepEqual(model.chats[0].messages.slice(1), [{ role: 'user', content: `${PLAIN}，${VAGUE}` }]);
    });

    test('by default a model that answers gets everything, with the outline and the room, and needs one call', async (t) => {
      const model = await scriptedModel(t, [[control('lamp_11', 'on')], '好了。']);
      const { reply, ran } = await ask(t, '开灯', { model, room: '书房' });
      assert.deepEqual([reply.understood_by, reply.tool_calls, ran], ['model', 1, ['lamp_11 on']]);
      const [{ messages: [system], tools }] = model.chats;
      assert.equal(system.role, 'system');
      for (const part of [/lamp_11: light, 台灯/, /welcome \(欢迎模式\)/, /in the room "书房"/]) assert.match(system.content, part);
      assert.deepEqual(['control_device', 'handle_request'].map((name) => tools.some((tool) => tool.function.name === name)), [true, false]);
    });

    test('by default the rules stand in for a model that cannot be reached, and say so', async (t) => {
      const model = await nowhere();
      const [plain, vague] = await Promise.all([ask(t, PLAIN, { model }), ask(t, VAGUE, { model })]);
      assert.deepEqual([plain.reply.understood_by, plain.reply.error, plain.ran], ['rules', undefined, ['ceiling on']]);
      assert.match(plain.reply.model_error, /cannot be reached/);
      assert.match(vague.reply.error, /cannot be reached/);
    });

    test('fallback: the rules do not hide a refused key', async (t) => {
      const { reply, ran } = await ask(t, PLAIN, { model: await scriptedModel(t, [401]), rules: 'fallback' });
      assert.deepEqual([reply.understood_by, ran], ['model', []]);
      assert.match(reply.error, /401/);
    });

    test('fallback: the rules do not repeat what a model did before it was lost', async (t) => {
      const model = await scriptedModel(t, [[control('ceiling', 'on')], (response) => response.destroy()]);
      const { reply, ran } = await ask(t, PLAIN, { model, rules: 'fallback' });
      assert.deepEqual([reply.understood_by, typeof reply.error, outcomesOf(reply), ran], ['model', 'string', ['ceiling confirmed'], ['ceiling on']]);
    });

    test('off: the rules never answer', async (t) => {
      const { reply, ran } = await ask(t, PLAIN, { model: await nowhere(), rules: 'off' });
      assert.match(reply.error, /cannot be reached/);
      assert.deepEqual(ran, []);
    });
  });
}

describe('the command', TOGETHER, () => {
  async function chat(t, lines, flags = [], env = {}) {
    const trace = scratchFile('trace.jsonl', '');
    const chatting = launch(t, ['chat', ...flags, ...inHousehold(trace)], env);
    chatting.child.stdin.end(`${lines.join('\n')}\n`);
    return { ...(await chatting), ran: ranIn(trace) };
  }

  test('needs no environment and no home file', async (t) => {
    const { code, stdout, stderr } = await launch(t, ['ask', '打开卧室灯'], { PATH: undefined });
    assert.equal(code, 0);
    assert.match(stderr, /^.* this is the demo home.*\n$/);
    assert.match(stdout, /^卧室灯已打开。\n {2}\[confirmed\] light_bedroom .*\n$/);
  });

  test('a key in the environment sends nothing to a model that nobody named', async (t) => {
    const model = await scriptedModel(t, ['Hello.']);
    const codes = await Promise.all(['打开卧室灯', VAGUE].map(async (request) => (await launch(t, ['ask', request], model.env)).code));
    assert.deepEqual([codes, model.requests], [[0, 1], []]);
  });

  test('a wrong --rules is named', async (t) => {
    for (const [rules, expected, advice] of [['off', 1, /--model/], ['sometimes', 2, /first, fallback, off/]]) {
      const { code, stdout, stderr } = await launch(t, ['ask', '打开卧室灯', '--rules', rules]);
      assert.deepEqual([code, stdout], [expected, '']);
      assert.match(stderr, advice);
    }
  });

  test('chat asks which one, takes the answer, and forgets at /new', async (t) => {
    const { stdout, ran } = await chat(t, ['打开台灯', '书房的', '把它关掉', '/new', '把它打开', '打开台灯', '/new', '卧室的']);
    assert.match(stdout.split('\n')[0], /卧室.*书房|书房.*卧室/);
    assert.deepEqual(ran, ['lamp_11 on', 'lamp_11 off']);
  });

  test('chat keeps to its room, and fails at the end if a line was not understood', async (t) => {
    const [good, bad] = await Promise.all([['开灯'], [VAGUE, '开灯']].map((lines) => chat(t, lines, ['--room', '卧室'])));
    assert.deepEqual([good.code, good.ran, bad.code, bad.ran], [0, ['lamp_1_1 on'], 1, ['lamp_1_1 on']]);
  });

  test('the model sees what the rules answered, and "it" is then for the model to say', async (t) => {
    const model = await scriptedModel(t, [[control('fan', 'on')], '好了。']);
    const { stdout, ran } = await chat(t, [PLAIN, VAGUE, '把它关掉'], ['--model', 'm', '--rules', 'first'], model.env);
    assert.deepEqual(model.chats[0].messages.slice(1).map(({ role, content }) => [role, content]), [['user', PLAIN], ['assistant', stdout.split('\n')[0]], ['user', VAGUE]]);
    assert.deepEqual([ran, model.chats.at(-1).messages.at(-1).content], [['ceiling on', 'fan on'], '把它关掉']);
  });

  test("what may lean on the model's words goes to the model, and a whole request does not", async (t) => {
    const model = await scriptedModel(t, ['好的。']);
    const { ran } = await chat(t, [VAGUE, '再亮一点', PLAIN, '把它关掉'], ['--model', 'm', '--rules', 'first', '--room', '书房'], model.env);
    assert.deepEqual([model.chats.map(({ messages }) => messages.at(-1).content), ran], [[VAGUE, '再亮一点'], ['ceiling on', 'ceiling off']]);
  });

  test('a recording needs only a speech server', async (t) => {
    const speech = await scriptedModel(t, [500]);
    const [recording, answer] = [scratchFile('in.wav', ''), scratchFile('out.wav', '')];
    fs.writeFileSync(recording, wav([1, 2, 3]));
    const { code, stdout } = await launch(t, ['ask', '--audio', recording, '--speak', answer, '--json'], { HARMONY_MCP_SPEECH_URL: speech.baseUrl });
    const reply = JSON.parse(stdout);
    assert.deepEqual([code, reply.transcript, reply.understood_by, outcomesOf(reply)], [0, '打开卧室灯', 'rules', ['light_bedroom confirmed']]);
    assert.deepEqual([speech.chats, JSON.parse(speech.requests.at(-1).body).input, fs.readFileSync(answer)], [[], reply.response, wav(SPOKEN, 24_000)]);
  });
});

describe('the bridge', TOGETHER, () => {
  test('keeps a conversation until it is told to forget', async (t) => {
    const { bridge, ran } = await bridgeWith(t);
    assert.equal((await bridge.ask('打开台灯')).code, 'ambiguous_device');
    await bridge.ask('书房的');
    await bridge.forgetConversation();
    assert.deepEqual([(await bridge.ask('把它关掉')).outcomes, ran()], [[], ['lamp_11 on']]);
  });

  test('asks the app for approval', async (t) => {
    const { bridge, ran } = await bridgeWith(t);
    const answers = [false, true];
    await bridge.onApproval(async () => answers.shift());
    assert.deepEqual([outcomesOf(await bridge.ask('打开电暖器')), outcomesOf(await bridge.ask('打开电暖器'))], [['heater refused'], ['heater confirmed']]);
    assert.deepEqual(ran(), ['heater on']);
  });

  test('has speech with no model', async (t) => {
    const speech = await scriptedModel(t, [500], PLAIN);
    const { bridge, ran } = await bridgeWith(t, { model: '', speechUrl: speech.baseUrl });
    await bridge.ask(await bridge.recognize({ sampleRate: 16_000, pcm: new Uint8Array(4) }));
    assert.deepEqual([ran(), speech.chats], [['ceiling on'], []]);
  });

  test('adds extraBody to each chat request, and refuses settings that cannot work', async (t) => {
    const model = await scriptedModel(t, [[control('ceiling', 'on')], '好了。']);
    const options = { baseUrl: model.baseUrl, model: 'm' };
    const { bridge } = await bridgeWith(t, { ...options, extraBody: '{"enable_thinking": false}' });
    await bridge.ask(VAGUE);
    assert.deepEqual(model.chats.map((it) => it.enable_thinking), [false, false]);
    for (const bad of [{ ...options, extraBody: '[1]' }, { ...options, extraBody: '{' }, { ...options, rules: 'sometimes' }, { model: '', rules: 'off' }]) {
      await assert.rejects(bridge.configureAssistant(bad), { code: /^bad_(config|request)$/ }, JSON.stringify(bad));
    }
  });
});

describe('our app', TOGETHER, () => {
  async function demo(t) {
    const network = new Network(1);
    t.after(() => network.close());
    const board = network.addBoard('hall', { filesDir: scratch() });
    const screen = await launchApp(t, board);
    await screen.tap('Demo');
    await screen.tap('Start');
    await screen.shows(/卧室灯/);
    return { board, screen };
  }

  async function importSettings(screen, board, settings) {
    board.userPicks = scratchFile('model.json', settings);
    await screen.tap('Settings');
    await screen.tap('Import from a file');
    await screen.shows(/Saved/);
  }

  async function send(screen, text) {
    await screen.model.chat.send(text);
    return screen.model.chat.view().exchanges.at(-1);
  }

  test('works with no model, and says once what it did not understand', async (t) => {
    const { screen } = await demo(t);
    await screen.tap('Assistant');
    await screen.type('打开卧室灯', 'Type a request');
    await screen.tap('Send');
    await screen.shows(/打开卧室灯\n卧室灯已打开。\nConfirmed 卧室灯/);
    await screen.find('Button', 'Hold to talk');
    const { response, notice, outcomes } = await send(screen, VAGUE);
    assert.match(response, /过节/);
    assert.deepEqual([notice, outcomes, screen.model.chat.view().problem], ['', [], '']);
  });

  test('sets the rules first, after a restart too', async (t) => {
    const model = await scriptedModel(t, ['好的。']);
    const { board, screen } = await demo(t);
    await importSettings(screen, board, { baseUrl: model.baseUrl, model: 'm' });
    assert.deepEqual(outcomesOf(await send(screen, '打开卧室灯')), ['light_bedroom confirmed']);
    await screen.quit();
    const again = await launchApp(t, board);
    await again.shows(/卧室灯/);
    await again.tap('Settings');
    await again.shows(/Saved/);
    assert.deepEqual([outcomesOf(await send(again, '关闭卧室灯')), model.chats], [['light_bedroom confirmed'], []]);
    assert.equal((await send(again, VAGUE)).response, '好的。');
  });

  test('lets an imported file turn the rules off', async (t) => {
    const model = await scriptedModel(t, ['好的。']);
    const { board, screen } = await demo(t);
    await importSettings(screen, board, { baseUrl: model.baseUrl, model: 'm', rules: 'off' });
    assert.equal((await send(screen, '打开卧室灯')).response, '好的。');
  });

  test('takes a speech server with no model', async (t) => {
    const speech = await scriptedModel(t, [500]);
    const { screen } = await demo(t);
    await screen.tap('Settings');
    await screen.type(speech.baseUrl, undefined, 'speechUrl');
    await screen.model.endpoints.save();
    assert.deepEqual([screen.model.endpoints.view().problem, screen.model.endpoints.view().isSaved], ['', true]);
    assert.deepEqual(outcomesOf(await send(screen, '打开卧室灯')), ['light_bedroom confirmed']);
  });
});
