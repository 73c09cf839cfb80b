// Routines, history and undo behind the real zigbee2mqtt, judged by the radio.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertBetween, gapsIn, startOnStdio, withoutGaps } from '../support/history.mjs';
import { HUBS, scratch, until } from '../support/hubs.mjs';
import { modelNamed } from './catalogue.mjs';
import { startNetwork, untilQuiet } from './network.mjs';

const LAMP = { model: modelNamed('LED1545G12') };
const DEVICES = {
  remote: { model: modelNamed('AU-A1ZBRC'), isSleepy: true },
  weather: { model: modelNamed('SNZB-02P'), isSleepy: true, clusters: { msTemperatureMeasurement: { measuredValue: 2150 }, msRelativeHumidity: { measuredValue: 4000 } } },
  hall: LAMP, cooler: LAMP, marker: LAMP, looping: LAMP, desk: LAMP,
};
const on = (device_id, action, value) => [{ device_id, action, value }];

for (const [name, command] of Object.entries(HUBS)) {
  test(name, async (t) => {
    const network = await startNetwork(t, DEVICES);
    const [remote, weather, hall, cooler, marker, looping, desk] = Object.keys(DEVICES).map(network.device);
    const options = { command, home: { boards: [{ id: 'flat', zigbee2mqtt: { broker: network.broker.url } }] }, dataDir: scratch() };
    let hub = await startOnStdio(t, options);
    await hub.shows('weather', { temperature: 21.5 });
    for (const id of ['hall', 'cooler', 'marker', 'looping', 'desk']) await hub.shows(id, { status: 'off' });

    const isOn = async (lamp) => (await lamp.attribute('genOnOff', 'onOff')) === 1;
    const ordersTo = async (lamp) => (await lamp.look()).frames.filter((frame) => !frame.endsWith('.read'));
    const routines = async () => (await hub.call('get_routines', {})).routines;
    const untilIdle = () => until(async () => (await routines()).every((routine) => !routine.under_way));
    const feel = (degrees) => weather.report('msTemperatureMeasurement', { measuredValue: degrees * 100 });
    async function save(name, when, actions) {
      const saved = await hub.call('save_routine', { name, when, actions });
      assert.equal(saved.success, true, saved.error);
    }
    /** A routine that must fire. Whatever was triggered before it has then fired too. */
    async function mark() {
      await hub.shows('remote', { online: true });
      await hub.shows('marker', { online: true });
      const was = await isOn(marker);
      await remote.press('genOnOff', ['off']);
      await until(async () => (await isOn(marker)) !== was, 'the marker');
      await untilIdle();
    }
    await save('wall', { device_id: 'remote', event: 'on' }, on('hall', 'toggle'));
    await save('mark', { device_id: 'remote', event: 'off' }, on('marker', 'toggle'));
    await save('hot', { device_id: 'weather', property: 'temperature', above: 28 }, on('cooler', 'toggle'));

    await t.test('a wall button switches a lamp once for each press, and history has both', async () => {
      await remote.press('genOnOff', ['on', 'again']);
      await until(() => isOn(hall));
      await hub.shows('hall', { status: 'on' });
      await untilIdle();
      await remote.press('genOnOff', ['on']);
      await hub.shows('hall', { status: 'off' });
      await mark();
      assert.deepEqual([await isOn(hall), await ordersTo(hall)], [false, ['genOnOff.on', 'genOnOff.off']]);
      await hall.report('genOnOff', { onOff: 1 });
      await hub.shows('hall', { status: 'on' });
      const told = await until(async () => {
        const entries = (await hub.history()).filter((entry) => entry.event === 'on' || (entry.device_id === 'hall' && entry.state?.status));
        return entries.filter((entry) => entry.state?.status === 'on').length === 2 && entries;
      });
      assert.deepEqual(told.slice(0, 5).reverse().map((entry) => [entry.device_id, entry.event ?? entry.state.status, entry.by]), [
        ['remote', 'on', undefined], ['hall', 'on', 'routine:wall'], ['remote', 'on', undefined], ['hall', 'off', 'routine:wall'], ['hall', 'on', undefined],
      ]);
    });

    await t.test("a sensor's report triggers a routine when it crosses the line, and only then", async () => {
      for (const degrees of [27, 29, 30]) await feel(degrees);
      await until(() => isOn(cooler));
      await mark();
      assert.deepEqual(await ordersTo(cooler), ['genOnOff.on']);
    });

    await t.test('undo puts a lamp back, unless somebody has dimmed it since', async () => {
      const level = () => desk.attribute('genLevelCtrl', 'currentLevel');
      await hub.must('desk', 'set_brightness', 40);
      const look = async () => [await isOn(desk), await level(), await desk.attribute('lightingColorCtrl', 'colorTemperature')];
      const before = await look();
      for (const change of [{ action: 'off' }, { action: 'set', settings: { brightness: 90, color_temperature: 4000 } }]) {
        assert.equal((await hub.call('control_device', { device_id: 'desk', ...change })).outcome, 'confirmed');
        assert.notDeepEqual(await look(), before);
        const result = await hub.undo();
        assert.deepEqual([result.success, await look()], [true, before], JSON.stringify(result));
      }
      await hub.must('desk', 'set_brightness', 80);
      await desk.report('genLevelCtrl', { currentLevel: 25 });
      await hub.shows('desk', { brightness: 10 });
      assert.deepEqual([(await hub.undo()).code, await level()], ['nothing_to_undo', 25]);
    });

    await t.test('two routines that set a lamp off against each other are stopped', async () => {
      await save('up', { device_id: 'looping', property: 'status', equals: 'off' }, on('looping', 'on'));
      await save('down', { device_id: 'looping', property: 'status', equals: 'on' }, on('looping', 'off'));
      await looping.report('genOnOff', { onOff: 1 });
      await until(async () => (await routines()).some((routine) => routine.last_run?.cause === 'loop'), 'the loop to be stopped');
      await untilQuiet(looping);
      const orders = await ordersTo(looping);
      assertBetween(orders.length, 2, 20);
      await mark();
      assert.deepEqual(await ordersTo(looping), orders);
    });

    const lamps = [hall, cooler, looping];
    async function assertTriggersNothing(restart) {
      await remote.press('genOnOff', ['on']);
      await mark();
      await Promise.all([...lamps, marker].map((lamp) => lamp.behave({})));
      const presses = async () => withoutGaps(await hub.history({ device_id: 'remote' })).filter((entry) => entry.event).length;
      const pressed = await presses();
      await restart();
      await hub.shows('looping', { online: true });
      await hub.must('looping', 'get_status');
      await feel(31);
      await hub.shows('weather', { temperature: 31 });
      await feel(30);
      await hub.shows('weather', { temperature: 30 });
      await mark();
      assert.deepEqual([await Promise.all(lamps.map(ordersTo)), (await ordersTo(marker)).length, await presses()], [[[], [], []], 1, pressed + 1]);
    }

    await t.test('a restart of the broker triggers nothing', () => assertTriggersNothing(async () => {
      await network.broker.stop();
      await hub.shows('remote', { online: false });
      await network.broker.start();
    }));

    // This also gives the broker back the retained list of devices, which the next hub needs.
    await t.test('a restart of zigbee2mqtt triggers nothing, and is a gap', async () => {
      const since = new Date().toISOString();
      await assertTriggersNothing(async () => {
        await network.stop();
        await hub.shows('remote', { online: false });
        await network.start();
      });
      const entries = await hub.history({ device_id: 'remote', since });
      for (const cause of ['offline', 'lost']) assert.ok(gapsIn(entries, cause).length > 0, JSON.stringify(entries));
    });

    await t.test('a restart of the hub triggers nothing, and a reading outlives it with its age', () => assertTriggersNothing(async () => {
      const reporting = Date.now();
      await feel(32);
      await hub.shows('weather', { temperature: 32 });
      const reported = Date.now();
      await weather.behave({ isAsleep: true });
      await hub.end();
      hub = await startOnStdio(t, options);
      const asking = Date.now();
      const { age_ms } = await hub.shows('weather', { temperature: 32 });
      assertBetween(age_ms, asking - reported - 150, Date.now() - reporting + 150);
      await weather.behave({});
    }));
  });
}
