// Colours, motors, several settings, buttons and readings behind the real zigbee2mqtt, judged by the radio.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/hubs.mjs';
import { assertConfirmed, assertUnknown, runCases } from './cases.mjs';
import { modelNamed } from './catalogue.mjs';
import { SETTINGS, connectHub, entry, startNetwork, untilQuiet } from './network.mjs';

const COLOR_LAMP = { model: modelNamed('RB56SC') };
const BLIND = { model: modelNamed('E1757') };
const SLATS = { model: modelNamed('ZGA004') };
const REMOTE = { model: modelNamed('AU-A1ZBRC'), isSleepy: true };
const LIFT = ['closuresWindowCovering', 'currentPositionLiftPercentage'];
const LONG_WAY = { moveMs: 12_000, steps: 50 };

const readsIn = ({ frames }) => frames.filter((frame) => frame.endsWith('.read')).sort();
const untilMoving = (radio) => until(async () => Object.keys((await radio.look()).moves).length > 0, 'the motor to start');

function assertHolds(result, fields, evidence) {
  assertConfirmed(result, { ...result.state, ...fields }, evidence);
  assert.equal(result.in_progress, undefined);
}

const ASKABLE = [
  {
    title: 'a lamp that shows a colour is not confirmed for the white that it last had',
    name: 'color_lamp',
    device: COLOR_LAMP,
    async run({ hub, radio, name, control }) {
      assertHolds(await control('set_color', 'red'), { status: 'on', color: '#ff0000' });
      assert.equal(await radio.attribute('lightingColorCtrl', 'colorMode'), 1);
      assert.equal(await radio.attribute('lightingColorCtrl', 'colorTemperature'), 370);
      await radio.behave({ commands: 'rejected' });
      assertUnknown(await control('set_color_temperature', 2700), /color_temperature as "not in use"/);
      assertUnknown(await control('set_color', '#0000ff'), /gave its color as "#ff0000"/);
      assert.equal((await hub.status(name)).color, '#ff0000');
      await radio.behave({});
      assertHolds(await control('set_color_temperature', 2700), { color_temperature: 2700 });
      await radio.behave({ commands: 'ignored' });
      assertUnknown(await control('set_color', 'red'), /gave its color/);
    },
  },
  {
    title: 'several settings are confirmed together or not at all, at one read for each cluster',
    name: 'fan_coil',
    device: { model: modelNamed('RC-2000WH') },
    async run({ hub, settings: gateway, radio, name }) {
      await radio.behave({});
      const settings = { temperature: 26, mode: 'cool', fan_mode: 'on' };
      assertHolds(await hub.set(name, settings), { status: 'on', ...settings });
      // Without a receipt, a read may come between the command's frames.
      if (gateway === SETTINGS['default settings']) assert.deepEqual(readsIn(await radio.look()), ['hvacFanCtrl.read', 'hvacThermostat.read']);
      await radio.behave({ commands: 'ignored' });
      assertUnknown(await hub.set(name, { ...settings, fan_mode: 'auto' }), /gave its fan_mode as "on"/);
    },
  },
  {
    title: 'a position and a tilt both arrive',
    name: 'slats',
    device: SLATS,
    async run({ hub, radio, name, control }) {
      assertHolds(await hub.set(name, { position: 70, tilt: 20 }), { position: 70, tilt: 20 });
      assert.deepEqual((await radio.look()).attributes[1].closuresWindowCovering, { currentPositionLiftPercentage: 30, currentPositionTiltPercentage: 80 });
      await radio.behave({ commands: 'ignored' });
      assertUnknown(await control('set_tilt', 90), /gave its tilt as 20/);
    },
  },
  {
    title: "a cover that lacks its model's tilt is still confirmed",
    name: 'roller',
    device: { ...SLATS, clusters: { closuresWindowCovering: { currentPositionLiftPercentage: 100 } } },
    async run({ control }) {
      assertHolds(await control('get_status'), { position: 0 });
      assertHolds(await control('open'), { position: 100 });
    },
  },
  {
    title: '`stop` goes out at once, and is confirmed where the cover stands',
    name: 'stopped_blind',
    device: BLIND,
    async run({ radio, control }) {
      await radio.behave({ ...LONG_WAY, isQuiet: true });
      const opening = control('open');
      await until(async () => (await radio.attribute(...LIFT)) < 96);
      const result = await control('stop');
      assertHolds(result, { position: 100 - (await radio.attribute(...LIFT)) });
      assert.deepEqual((await radio.look()).moves, {});
      // It would have been in progress, had it been left until its timeout.
      assertUnknown(await opening);
    },
  },
  {
    title: 'a cover that goes on moving confirms neither `stop` nor a position that lies on its way',
    name: 'stubborn_blind',
    device: BLIND,
    async run({ radio, control }) {
      await radio.behave({ moveMs: 24_000, steps: 20 });
      const opening = control('open');
      await untilMoving(radio);
      await radio.behave({ commands: 'ignored' });
      assertUnknown(await control('stop'), /went on moving/);
      assertUnknown(await control('set_position', 90));
      await opening;
    },
  },
  {
    title: 'a cover that turns round for a new position is in progress',
    name: 'turned_blind',
    device: BLIND,
    async run({ radio, control }) {
      await radio.tamper(LIFT[0], { [LIFT[1]]: 40 });
      await radio.behave(LONG_WAY);
      const opening = control('open');
      await until(async () => (await radio.attribute(...LIFT)) < 39);
      const result = await control('set_position', 5);
      assert.deepEqual([result.outcome, result.in_progress], ['confirmed', true], JSON.stringify(result));
      assertUnknown(await opening);
    },
  },
  {
    title: 'a cover that gets stuck is not in progress',
    name: 'stuck_blind',
    device: BLIND,
    async run({ radio, control }) {
      await radio.behave({ ...LONG_WAY, stallsAfter: 3 });
      assertUnknown(await control('open'), /gave its position as 6/);
    },
  },
  {
    title: "a siren that shows nothing has the gateway's word that it was sent",
    name: 'siren',
    device: { model: modelNamed('HS2WD-E'), clusters: { ssIasWd: {} } },
    async run({ radio, control }) {
      const result = await control('on');
      assert.deepEqual([result.outcome, result.evidence], ['confirmed', 'gateway'], JSON.stringify(result));
      assert.ok((await radio.look()).warning.startwarninginfo >> 4);
      await radio.behave({ commands: 'lost', lostAfterMs: 600 });
      assertUnknown(await control('off'), /could not deliver/);
    },
  },
  {
    title: 'on, off, on is three changes, and a state that was only hoped for is none',
    name: 'watched_plug',
    device: { model: modelNamed('ZBMINIR2') },
    async run({ hub, radio, name, control }) {
      await hub.shows(name, { status: 'off' });
      await hub.watch();
      await radio.behave({ commands: 'rejected', delayMs: 4500 });
      assertUnknown(await control('on'));
      await until(async () => (await radio.look()).underWay === 0);
      await untilQuiet(radio);
      await Promise.all([1, 0, 1].map((onOff) => radio.report('genOnOff', { onOff })));
      const statuses = () => hub.changesOf(name).flatMap(({ status }) => status ?? []);
      await until(() => statuses().length >= 3);
      await untilQuiet(radio);
      assert.deepEqual(statuses(), ['on', 'off', 'on']);
    },
  },
];

const OVERTAKEN = {
  title: 'a motion is not confirmed while zigbee2mqtt holds an earlier one, although its like has arrived',
  name: 'overtaken_blind',
  device: BLIND,
  async run({ radio, control }) {
    await radio.behave({ delayMs: 6000, overtakes: true });
    const late = control('open');
    await until(async () => (await radio.look()).frames.length > 0);
    await radio.behave({});
    const again = control('open');
    await until(async () => (await radio.attribute(...LIFT)) === 0);
    assertUnknown(await control('close'), /may still hold an earlier command/);
    await Promise.all([late, again]);
  },
};

/** A Tuya motor's own report of where it is. This model counts from the open end. */
const place = (position) => [{ dp: 3, datatype: 2, data: [0, 0, 0, 100 - position] }];

const TUYA_COVER = {
  title: 'a cover that cannot be asked is in progress, and has stopped, only by its own reports',
  name: 'tuya_cover',
  device: { model: modelNamed('TS0601_cover_6') },
  async run({ hub, radio, name, control }) {
    await radio.reportDataPoints(place(0));
    await hub.shows(name, { position: 0 });
    await radio.behave({ isQuiet: true });
    async function reportAfter(command, ...positions) {
      const { frames } = await radio.look();
      const result = control(...command);
      await until(async () => (await radio.look()).frames.length > frames.length);
      for (const position of positions) {
        await sleep(200);
        await radio.reportDataPoints(place(position));
      }
      return result;
    }
    assertUnknown(await reportAfter(['set_position', 80]));
    // Its word must be under 3 s old at the timeout.
    const moving = await reportAfter(['set_position', 80], 6, 8, 10, 12, 14, 16, 18, 20);
    assert.deepEqual([moving.outcome, moving.in_progress, moving.state?.position], ['confirmed', true, 20], JSON.stringify(moving));
    assertHolds(await reportAfter(['stop'], 25), { position: 25 }, 'gateway');
  },
};

for (const [name, more] of [['default settings', [OVERTAKEN, TUYA_COVER]], ['optimistic: false', []]]) {
  test(`colours, motors and several settings, with ${name}`, { concurrency: true }, (t) =>
    runCases(t, SETTINGS[name], [...ASKABLE, ...more], [entry('siren', 'siren', { approval: false })]));
}

test('a new hub asks for readings, and hears each press once and no old one', async (t) => {
  const battery = { genPowerCfg: { batteryPercentageRemaining: 10, batteryVoltage: 28 } };
  const devices = {
    remote: REMOTE,
    weather: { model: modelNamed('SNZB-02P'), isSleepy: true, clusters: { ...battery, msTemperatureMeasurement: { measuredValue: 2150 }, msRelativeHumidity: { measuredValue: 4000 } } },
    blind: { ...BLIND, isSleepy: true, clusters: battery },
  };
  const network = await startNetwork(t, devices, { homeassistant: { enabled: true, legacy_action_sensor: true } });
  const remote = network.device('remote');
  const hub = await connectHub(t, network, { devices: [entry('remote', 'button')] });
  await hub.shows('weather', { temperature: 21.5, humidity: 40, battery: 5 });
  await hub.shows('blind', { position: 0, battery: 5 });

  await hub.watch();
  await remote.press('genOnOff', ['on', 'on', 'off']);
  await until(() => hub.eventsOf('remote').length >= 3);
  // The hub follows a renamed device, and the broker then hands it what was retained under the new name.
  await network.client.publishAsync('zigbee2mqtt/dimmer', JSON.stringify({ action: 'on', battery: 7 }), { retain: true, qos: 1 });
  await network.client.publishAsync('zigbee2mqtt/bridge/request/device/rename', JSON.stringify({ from: 'remote', to: 'dimmer' }));
  await hub.shows('remote', { battery: 7 });
  await network.stop();
  await hub.shows('remote', { online: false });
  await network.start();
  await hub.shows('remote', { online: true });
  await remote.press('genOnOff', ['off']);
  await until(() => hub.eventsOf('remote').length >= 4);
  assert.deepEqual(hub.eventsOf('remote'), ['on', 'on', 'off', 'off']);
});
