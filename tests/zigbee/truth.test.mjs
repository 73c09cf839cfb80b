// What a hub says of real device models behind the real zigbee2mqtt, judged by the radio.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { HUBS, until } from '../support/hubs.mjs';
import { assertConfirmed, assertUnknown, runCases } from './cases.mjs';
import { modelNamed } from './catalogue.mjs';
import { SETTINGS, connectHub, entry, startNetwork, untilQuiet } from './network.mjs';
import { TABLE, quirksTable } from './quirks.mjs';

const LAMP = { model: modelNamed('LED1545G12') };
const LOCK = { model: modelNamed('YRD426NRSC') };
const BLIND = { model: modelNamed('E1757') };
const THERMOSTAT = { model: modelNamed('TRVZB') };
const unguarded = (id) => entry(id, 'lock', { approval: false });

const ASKABLE = [
  {
    title: 'a lost `lock` is not confirmed by a battery report that repeats the cache',
    name: 'stale_lock',
    device: LOCK,
    async run({ hub, radio, name, control }) {
      await hub.shows(name, { status: 'locked' });
      await radio.tamper('closuresDoorLock', { lockState: 2 });
      await radio.behave({ commands: 'lost', lostReads: 99, lostAfterMs: 1500 });
      const locking = control('lock');
      await until(async () => (await radio.look()).frames.length > 0);
      for (const percent of [120, 120, 118]) await radio.report('genPowerCfg', { batteryPercentageRemaining: percent });
      assertUnknown(await locking);
    },
  },
  {
    title: 'a lamp that answers FAILURE is not confirmed, and is still listed off',
    name: 'failing_lamp',
    device: LAMP,
    async run({ hub, radio, name, control }) {
      await radio.behave({ commands: 'rejected' });
      assertUnknown(await control('on'), /gave its status as "off"/);
      assert.equal((await hub.status(name)).status, 'off');
      await radio.behave({});
      assertConfirmed(await control('set_brightness', 40), { status: 'on', brightness: 40, color_temperature: 2700 });
    },
  },
  {
    title: 'a blind that never moves is not confirmed, and one that does is when it has arrived',
    name: 'blind',
    device: BLIND,
    async run({ hub, radio, name, control }) {
      await radio.behave({ commands: 'ignored' });
      assertUnknown(await control('open'), /gave its position as 0/);
      assert.equal((await hub.status(name)).position, 0);
      await radio.behave({ moveMs: 400, isQuiet: true });
      assertConfirmed(await control('open'), { status: 'on', position: 100 });
      assert.equal(await radio.attribute('closuresWindowCovering', 'currentPositionLiftPercentage'), 0);
    },
  },
  {
    title: 'a blind that is still moving is in progress, and its state follows it',
    name: 'slow_blind',
    device: { ...BLIND, options: { invert_cover: true } },
    async run({ hub, radio, name, control }) {
      await radio.behave({ moveMs: 5000 });
      const result = await control('set_position', 30);
      assert.deepEqual([result.outcome, result.in_progress], ['confirmed', true], JSON.stringify(result));
      assert.ok(result.state.position > 30 && result.state.position < 100, JSON.stringify(result));
      await hub.shows(name, { position: 30 });
      assert.equal(await radio.attribute('closuresWindowCovering', 'currentPositionLiftPercentage'), 30);
    },
  },
  {
    title: 'a lock that jams is not confirmed, and its state says so',
    name: 'jammed_lock',
    device: LOCK,
    async run({ hub, radio, name, control }) {
      await radio.behave({ commands: 'jammed' });
      assertUnknown(await control('unlock'), /not_fully_locked/);
      assert.equal((await hub.status(name)).status, 'not_fully_locked');
      await radio.behave({});
      assertConfirmed(await control('lock'), { status: 'locked' });
    },
  },
  {
    title: 'get_status, toggle and adjust go by the device, not by the cache',
    name: 'dimmed_lamp',
    device: LAMP,
    async run({ radio, control }) {
      await radio.tamper('genOnOff', { onOff: 1 });
      await radio.tamper('genLevelCtrl', { currentLevel: 25 });
      assertConfirmed(await control('get_status'), { status: 'on', brightness: 10, color_temperature: 2700 });
      await radio.tamper('genLevelCtrl', { currentLevel: 127 });
      assert.equal((await control('adjust_brightness', 10)).state.brightness, 60);
      await radio.tamper('genOnOff', { onOff: 0 });
      assert.equal((await control('toggle')).state.status, 'on');
    },
  },
  {
    title: 'get_status is not answered by an unrelated report',
    name: 'deaf_lock',
    device: LOCK,
    async run({ radio, control }) {
      await radio.behave({ lostReads: 999 });
      const asking = control('get_status');
      await until(async () => (await radio.look()).frames.length > 0);
      await radio.report('genPowerCfg', { batteryPercentageRemaining: 90 });
      assertUnknown(await asking);
    },
  },
  {
    title: 'a command to a sleeping thermostat may still run, and does',
    name: 'sleeping',
    device: { ...THERMOSTAT, isSleepy: true },
    async run({ hub, radio, name, control }) {
      await radio.report('hvacThermostat', { systemMode: 4, occupiedHeatingSetpoint: 2000 });
      await hub.shows(name, { status: 'on' });
      await radio.behave({ isAsleep: true });
      const result = await control('set_temperature', 23);
      assertUnknown(result, /asleep.*may still run/);
      assert.equal(result.may_still_run, true);
      await radio.behave({});
      await radio.report('hvacThermostat', { localTemp: 1950 });
      await hub.shows(name, { temperature: 23 });
      assert.equal(await radio.attribute('hvacThermostat', 'occupiedHeatingSetpoint'), 2300);
    },
  },
  {
    title: 'a set point turns a thermostat on in a mode that uses it, and leaves a running one in its mode',
    name: 'thermostat',
    device: THERMOSTAT,
    async run({ radio, control }) {
      assertConfirmed(await control('set_temperature', 21.5), { status: 'on', mode: 'heat', temperature: 21.5, current_temperature: 19 });
      assert.equal(await radio.attribute('hvacThermostat', 'systemMode'), 4);
      assertConfirmed(await control('set_mode', undefined, 'auto'), { status: 'on', mode: 'auto', temperature: 21.5, current_temperature: 19 });
      assertConfirmed(await control('set_temperature', 19), { status: 'on', mode: 'auto', temperature: 19, current_temperature: 19 });
      await radio.tamper('hvacThermostat', { systemMode: 0 });
      assertConfirmed(await control('set_temperature', 22), { status: 'on', mode: 'heat', temperature: 22, current_temperature: 19 });
    },
  },
  {
    title: 'a command after an unknown one is not confirmed until that has left the gateway',
    name: 'slow_lamp',
    device: LAMP,
    async run({ radio, control }) {
      await radio.behave({ delayMs: 5000 });
      assert.equal((await control('on')).may_still_run, true);
      await radio.behave({});
      assert.equal((await control('off')).outcome, 'confirmed');
      await untilQuiet(radio);
      assert.equal(await radio.attribute('genOnOff', 'onOff'), 0);
    },
  },
  {
    title: 'a set point goes to the one of two that the mode uses',
    name: 'heat_pump',
    device: { model: modelNamed('RC-2000WH') },
    async run({ radio, control }) {
      const points = async () => [await radio.attribute('hvacThermostat', 'occupiedHeatingSetpoint'), await radio.attribute('hvacThermostat', 'occupiedCoolingSetpoint')];
      await radio.tamper('hvacThermostat', { systemMode: 3 });
      assertConfirmed(await control('set_temperature', 24), { status: 'on', mode: 'cool', temperature: 24, current_temperature: 19, fan_mode: 'auto' });
      assert.deepEqual(await points(), [2000, 2400]);
      assertConfirmed(await control('set_mode', undefined, 'heat'), { status: 'on', mode: 'heat', temperature: 20, current_temperature: 19, fan_mode: 'auto' });
      await radio.behave({ commands: 'ignored' });
      assertUnknown(await control('set_temperature', 24), /gave its temperature as 20/);
      await radio.behave({});
      assertConfirmed(await control('set_temperature', 22), { status: 'on', mode: 'heat', temperature: 22, current_temperature: 19, fan_mode: 'auto' });
      assert.deepEqual(await points(), [2200, 2400]);
    },
  },
  {
    title: 'a lamp may settle one mired away, and an invalid level is named as such',
    name: 'inexact_lamp',
    device: LAMP,
    async run({ radio, control }) {
      await radio.behave({ miredError: 1 });
      assertConfirmed(await control('set_color_temperature', 3000), { status: 'on', brightness: 100, color_temperature: 3000 });
      assert.equal(await radio.attribute('lightingColorCtrl', 'colorTemperature'), 334);
      await radio.behave({ levelError: 1 });
      assertUnknown(await control('set_brightness', 100), /gave no valid brightness/);
    },
  },
  {
    title: 'a fade is confirmed at its end',
    name: 'fading_lamp',
    device: LAMP,
    async run({ radio, control }) {
      await radio.behave({ moveMs: 800, isQuiet: true });
      assert.equal((await control('set_brightness', 20)).outcome, 'confirmed');
      assert.equal(await radio.attribute('genLevelCtrl', 'currentLevel'), 51);
    },
  },
];

for (const [name, settings] of Object.entries(SETTINGS)) {
  test(`devices that can be asked, with ${name}`, { concurrency: true }, (t) =>
    runCases(t, settings, ASKABLE, ['stale_lock', 'jammed_lock', 'deaf_lock'].map(unguarded)));
}

const slowLock = (commands) => ({
  title: `\`lock\` that is ${commands} while the bolt is opening is not confirmed`,
  name: `${commands}_lock`,
  device: LOCK,
  async run({ hub, radio, name, control }) {
    await radio.behave({ boltMs: 3000 });
    assert.equal((await control('unlock')).may_still_run, true);
    await radio.behave({ commands });
    assertUnknown(await control('lock'));
    await hub.shows(name, { status: 'unlocked' });
    await radio.behave({});
    assertConfirmed(await control('lock'), { status: 'locked' });
  },
});

const SLOW = [
  slowLock('rejected'),
  slowLock('ignored'),
  {
    title: '`lock` after an `unlock` that came to nothing is confirmed once a bolt would have moved',
    name: 'idle_lock',
    device: LOCK,
    async run({ radio, control }) {
      await radio.behave({ commands: 'ignored' });
      assertUnknown(await control('unlock'));
      await radio.behave({});
      assertUnknown(await control('lock'), /earlier command/);
      await until(async () => (await control('lock')).outcome === 'confirmed');
    },
  },
  {
    title: 'a transition that outlasts the timeout may still run, and its end is listed without a report',
    name: 'transition_lamp',
    device: { ...LAMP, options: { transition: 3 } },
    async run({ hub, radio, name, control }) {
      assert.equal((await control('on')).outcome, 'confirmed');
      await radio.behave({ moveMs: 3000, isQuiet: true });
      assert.equal((await control('set_brightness', 20)).may_still_run, true);
      await hub.shows(name, { brightness: 20 });
      assert.equal((await control('off')).may_still_run, true);
      await hub.shows(name, { status: 'off' });
      assert.equal(await radio.attribute('genOnOff', 'onOff'), 0);
    },
  },
  {
    title: "so may a fade of the lamp's own",
    name: 'slow_fade',
    device: LAMP,
    async run({ hub, radio, name, control }) {
      await radio.behave({ moveMs: 3000, isQuiet: true });
      assert.equal((await control('set_brightness', 20)).may_still_run, true);
      await hub.shows(name, { brightness: 20 });
    },
  },
];

for (const name of ['default settings', 'optimistic: false']) {
  test(`motors and fades that outlast the timeout, with ${name}`, { concurrency: true }, (t) =>
    runCases(t, SETTINGS[name], SLOW, ['rejected_lock', 'ignored_lock', 'idle_lock'].map(unguarded), 2000));
}

const heldBackBlind = (options, index) => ({
  title: `a blind with ${JSON.stringify(options)} is confirmed only if it moves`,
  name: `blind${index}`,
  device: { ...BLIND, options },
  async run({ radio, control }) {
    await radio.behave({ commands: 'ignored' });
    assertUnknown(await control('open'));
    assertUnknown(await control('open'));
    // With a filter as well, zigbee2mqtt shows too few positions to learn the direction from.
    if (options.filtered_attributes) return;
    await radio.behave({ moveMs: 200 });
    assertConfirmed(await control('open'), { status: 'on', position: 100 });
    assertConfirmed(await control('set_position', 30), { status: 'on', position: 30 });
    assert.equal(await radio.attribute('closuresWindowCovering', 'currentPositionLiftPercentage'), 70);
  },
});

test('covers whose reports zigbee2mqtt holds back', { concurrency: true }, (t) => {
  const filter = { filtered_attributes: ['linkquality'] };
  const options = [{ debounce: 2 }, { throttle: 5 }, { debounce: 1, ...filter }, { throttle: 5, ...filter }];
  return runCases(t, {}, options.map(heldBackBlind), [], 2000);
});

const POWER = (isOn) => ({ dp: 1, datatype: 1, data: [Number(isOn)] });

const ownPower = (model, modePoint) => ({
  title: `the power of ${model} is its own state, and rests on the gateway's word`,
  name: model,
  device: { model: modelNamed(model) },
  async run({ hub, radio, name, control }) {
    await radio.reportDataPoints([POWER(false), { dp: modePoint, datatype: 4, data: [0] }]);
    await hub.shows(name, { mode: 'cool', status: 'off' });
    assertConfirmed(await control('on'), { status: 'on', mode: 'cool' }, 'gateway');
    assert.deepEqual((await radio.look()).dataPoints, { 1: [1] });
    await radio.behave({ commands: 'lost' });
    assertUnknown(await control('off'), /could not deliver/);
  },
});

const onlyNoted = (model, id, action, value) => ({
  title: `${action} is not confirmed on ${model} by zigbee2mqtt's hope, however often that is repeated`,
  name: `${model} ${action}`,
  device: { model: modelNamed(model) },
  async run({ hub, radio, name }) {
    await radio.behave({ commands: 'ignored' });
    const battery = () => radio.report('genPowerCfg', { batteryPercentageRemaining: 90 });
    await battery();
    const commanding = hub.control(`${name}${id}`, action, value);
    await until(async () => {
      await battery();
      await radio.report('genBasic', { appVersion: 1 });
      return Promise.race([commanding, sleep(200)]);
    });
    const result = await commanding;
    assertUnknown(result);
    assert.equal(result.may_still_run, true);
  },
});

/** `running` are the data points by which it has said that it is on. */
const reportsSetPoint = (model, id, running) => ({
  title: `${model} is confirmed by its own report of the set point`,
  name: model,
  device: { model: modelNamed(model) },
  async run({ hub, radio, name }) {
    if (running) {
      await radio.reportDataPoints(running);
      await hub.shows(`${name}${id}`, { status: 'on' });
    }
    const result = await hub.control(`${name}${id}`, 'set_temperature', 21);
    assert.deepEqual([result.outcome, result.state?.temperature, result.evidence], ['confirmed', 21, 'gateway'], JSON.stringify(result));
  },
});

const ONLY_NOTED = [
  onlyNoted('BRT-100-TRV', '/climate', 'set_temperature', 21),
  onlyNoted('BRT-100-TRV', '/climate', 'on'),
  onlyNoted('TV02-Zigbee', '', 'set_temperature', 21),
  onlyNoted('CCTFR6400', '', 'set_temperature', 21),
  onlyNoted('EER53000', '', 'set_temperature', 21),
];

const AQARA_VALVE = {
  title: 'a valve that keeps its mode in an attribute of its own is not judged by the standard one',
  name: 'aqara',
  device: { model: modelNamed('SRTS-A01'), clusters: { manuSpecificLumi: { 625: 0 }, hvacThermostat: { systemMode: 4, occupiedHeatingSetpoint: 2000 } } },
  async run({ hub, radio, name, control }) {
    await hub.shows(name, { status: 'off' });
    await radio.behave({ commands: 'rejected' });
    assertUnknown(await control('on'));
    await radio.behave({});
    assertConfirmed(await control('set_temperature', 23), { status: 'on', mode: 'heat', temperature: 23 }, 'gateway');
    assert.equal(await radio.attribute('manuSpecificLumi', 625), 1);
  },
};

test('devices that cannot be asked', { concurrency: true }, (t) =>
  runCases(t, {}, [ownPower('AE-940K', 2), ownPower('AE-720K', 2), reportsSetPoint('BRT-100-TRV', '/climate'), AQARA_VALVE, ...ONLY_NOTED]));

test('devices that cannot be asked, with last_seen', { concurrency: true }, (t) => runCases(t, { advanced: { last_seen: 'ISO_8601' } }, ONLY_NOTED));

test('devices that cannot be asked, with optimistic: false', { concurrency: true }, (t) =>
  runCases(t, SETTINGS['optimistic: false'], [reportsSetPoint('TV02-Zigbee', '', [{ dp: 107, datatype: 1, data: [0] }]), ...ONLY_NOTED]));

test("the driver's table of quirks is what zigbee2mqtt's converters do", async () => {
  assert.equal(fs.readFileSync(TABLE, 'utf8'), await quirksTable());
});

for (const hubName of Object.keys(HUBS)) {
  describe(hubName, () => {
    test('every kind is commanded in its own scale, at one read for each cluster, and nothing is left in the cache', async (t) => {
      const devices = { lamp: LAMP, '厨房/开关': { model: modelNamed('ZBMINIR2') }, gangs: { model: modelNamed('TS0002') }, door: LOCK, fan: { model: modelNamed('99432') } };
      const network = await startNetwork(t, devices);
      const entries = [entry('door', 'lock', { name: '大门', room: '玄关', approval: false }), entry('厨房/开关', 'light', { name: '厨房灯' })];
      const hub = await connectHub(t, network, { hub: hubName, devices: entries, timeoutMs: 20_000 });
      await hub.shows('lamp', { status: 'off', color_temperature: 2700 });
      assert.deepEqual((await hub.status('lamp')).ranges.color_temperature, { min: 2250, max: 4000, step: 50, unit: 'K' });

      const lamp = (brightness, kelvin) => ({ status: brightness ? 'on' : 'off', brightness, color_temperature: kelvin });
      for (const [name, call, state, [cluster, attribute, endpoint], raw, reads] of [
        ['lamp', ['lamp', 'on'], lamp(100, 2700), ['genOnOff', 'onOff'], 1, ['genOnOff']],
        ['lamp', ['lamp', 'on'], lamp(100, 2700), ['genOnOff', 'onOff'], 1, ['genOnOff']],
        ['lamp', ['lamp', 'set_brightness', 75], lamp(75, 2700), ['genLevelCtrl', 'currentLevel'], 191, ['genLevelCtrl', 'genOnOff']],
        ['lamp', ['lamp', 'set_color_temperature', 3000], lamp(75, 3000), ['lightingColorCtrl', 'colorTemperature'], 333, ['genOnOff', 'lightingColorCtrl']],
        ['lamp', ['lamp', 'set_brightness', 0], lamp(0, 3000), ['genOnOff', 'onOff'], 0, ['genOnOff']],
        ['lamp', ['lamp', 'off'], lamp(0, 3000), ['genOnOff', 'onOff'], 0, ['genOnOff']],
        ['厨房/开关', ['厨房灯', 'on'], { status: 'on' }, ['genOnOff', 'onOff'], 1, ['genOnOff']],
        ['gangs', ['gangs/l2', 'on'], { status: 'on' }, ['genOnOff', 'onOff', 2], 1, ['genOnOff']],
        ['door', ['玄关的锁', 'unlock'], { status: 'unlocked' }, ['closuresDoorLock', 'lockState'], 2, ['closuresDoorLock']],
        ['fan', ['fan/fan', 'set_speed', 60], { status: 'on', speed: 67, mode: 'manual' }, ['hvacFanCtrl', 'fanMode'], 2, ['hvacFanCtrl']],
      ]) {
        const radio = network.device(name);
        await untilQuiet(radio);
        await radio.behave({});
        assertConfirmed(await hub.control(...call), state);
        assert.equal(await radio.attribute(cluster, attribute, endpoint), raw);
        const { frames } = await radio.look();
        assert.deepEqual(frames.filter((frame) => frame.endsWith('.read')).sort(), reads.map((read) => `${read}.read`), `${call}: ${frames}`);
      }
      await network.stop();
      assert.match(network.savedCache(), /"brightness": 191/);
      assert.doesNotMatch(network.savedCache(), /hmcp/);
    });
  });
}
