// The examples of tools and devices that an app adds.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startHome } from './host/home.mjs';
import { loadEts } from './host/load.mjs';
import { example, standIn } from './support/http.mjs';
import { Talker, until } from './support/hubs.mjs';
import { loneBoard } from './support/lone-board.mjs';

test('the calculator works out arithmetic and runs no code', async (t) => {
  const { app, bridge } = loneBoard(t);
  await bridge.init();
  await loadEts('examples/Calculator.ets', app).addCalculator(bridge);
  const calculate = (expression) => bridge.handleMCPCall('calculate', { expression });
  const sums = { '1 + 2 * 3': 7, '10 - 4 - 3': 3, '-2^2': -4, '2^3^2': 512, '2^-1': 0.5, '（１＋２）×４÷８': 1.5, '7 % 4': 3, '1.5e3 + .5': 1500.5 };
  for (const [expression, result] of Object.entries(sums)) assert.deepEqual(await calculate(expression), { success: true, result }, expression);
  const mistakes = { 'process.exit(1)': /found p/, '1/(2-2)': /zero/, '(1': /Expected \)/, '1 2': /operator/, '9^9^9': /finite/, '': /the end/, ['('.repeat(501)]: /500/ };
  for (const [expression, error] of Object.entries(mistakes)) assert.match((await calculate(expression)).error, error, expression);
});

test('the weather tool asks the API, and passes on its refusal', async (t) => {
  const api = await standIn(t, ({ query }, response) => {
    const isKnown = query.get('latitude') === '31.2';
    response.writeHead(isKnown ? 200 : 400);
    response.end(JSON.stringify(isKnown ? { current: { temperature_2m: 7.5 }, current_units: { temperature_2m: '°C' } } : { error: true, reason: 'No data there' }));
  });
  const hub = new Talker(t, [example('weather'), `${api.url}/v1/forecast`]);
  const { weather, units } = await hub.call('get_weather', { latitude: 31.2, longitude: 121.5 });
  assert.deepEqual([weather, units], [{ temperature_2m: 7.5 }, { temperature_2m: '°C' }]);
  assert.match((await hub.call('get_weather', { latitude: 0, longitude: 0 })).error, /No data there/);
  assert.equal((await hub.call('get_weather', { latitude: '1&x=2', longitude: 0 })).code, 'bad_request');
  assert.equal(api.requests.length, 2);
});

test("the shopfront's sign, bell and shutter work from a node", async (t) => {
  const home = await startHome({ timeoutMs: 10_000 });
  t.after(() => home.close());
  const { attachShopfront, greetVisitors } = loadEts('examples/Shopfront.ets', home.network.addBoard('elsewhere', { paired: false }).launch());
  const shown = [];
  const steps = [];
  let position = 0;
  let onButton;
  await attachShopfront(home.station('bedroom').bridge, {
    show: async (...args) => void shown.push(args),
    blink: async () => void shown.push('blink'),
    onButton: (listener) => (onButton = listener),
    shutterPosition: () => position,
    nudgeShutter: (change) => new Promise((resolve) => steps.push(() => resolve(void (position += change)))),
  });
  await greetVisitors(home.hub);
  const control = (args) => home.hub.handleMCPCall('control_device', args);
  const status = (id) => home.hub.handleMCPCall('query_device_status', { device_id: id });
  await until(async () => (await status('shutter')).online);

  await control({ device_id: '门牌', action: 'set', settings: { text: '营业中', color: 'green' } });
  await control({ device_id: '门牌', action: 'blink' });
  await onButton(true);
  await onButton(false);
  await until(() => shown.length === 3);
  assert.deepEqual(shown, [['营业中', '#00ff00'], 'blink', ['请稍候', '#00ff00']]);

  const step = async () => (await until(() => steps.shift()))();
  const opening = control({ device_id: '卷帘', action: 'open' });
  await step();
  await until(async () => (await status('卷帘')).position === 10);
  const stopping = control({ device_id: '卷帘', action: 'stop' });
  await opening;
  await step();
  assert.deepEqual([(await stopping).state, steps], [{ status: 'on', position: 20 }, []]);
});
