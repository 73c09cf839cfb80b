// Seeded commands to many real models, on a radio that loses, rejects and delays them.
// ZIGBEE_SEED picks other models, commands and faults.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { until } from '../support/hubs.mjs';
import { standardModels } from './catalogue.mjs';
import { SETTINGS, connectHub, startNetwork, untilQuiet } from './network.mjs';

const SEED = Number(process.env.ZIGBEE_SEED ?? 1);
const MODELS_OF_TYPE = { light: 50, switch: 30, cover: 14, climate: 14, lock: 12 };
const COMMANDS_PER_MODEL = 17;
const TIMEOUT_MS = 3000;
const AT_ONCE = 36;
const MODES = { 1: 'auto', 3: 'cool', 4: 'heat', 5: 'emergency_heating', 6: 'precooling', 7: 'fan', 8: 'dry', 9: 'sleep' };

function dice(seed) {
  const generator = xoroshiro128plus(seed);
  // Its first numbers are much alike for seeds that are.
  generator.jump();
  const between = (low, high) => uniformInt(generator, low, high);
  return { between, pick: (list) => list[between(0, list.length - 1)], chance: (percent) => between(1, 100) <= percent };
}

function chooseModels() {
  const random = dice(SEED);
  const byType = Object.groupBy(standardModels(), ({ outputs }) => outputs[0].expose.type);
  const chosen = [];
  for (const [type, count] of Object.entries(MODELS_OF_TYPE)) {
    const left = byType[type];
    for (let taken = 0; taken < count; taken++) chosen.push(...left.splice(random.between(0, left.length - 1), 1));
  }
  return chosen;
}

/** The state that the radio's attributes amount to, worked out without the driver. */
function truthOf(model, { expose, endpoint }, attributes) {
  const { genOnOff, genLevelCtrl, lightingColorCtrl, closuresDoorLock, closuresWindowCovering, hvacThermostat } = attributes[endpoint];
  const status = genOnOff?.onOff ? 'on' : 'off';
  switch (expose.type) {
    case 'switch':
      return { status };
    case 'light':
      return { status, brightness: genOnOff.onOff ? Math.max(1, Math.round(genLevelCtrl.currentLevel / 2.54)) : 0, mired: lightingColorCtrl.colorTemperature };
    case 'lock':
      return { status: ['not_fully_locked', 'locked', 'unlocked'][closuresDoorLock.lockState] };
    case 'cover': {
      const lift = closuresWindowCovering.currentPositionLiftPercentage;
      return { position: model.definition.meta?.coverInverted ? lift : 100 - lift };
    }
    default: {
      const mode = MODES[hvacThermostat.systemMode];
      const has = (name) => expose.features.some((feature) => feature.name === name);
      const cools = has('occupied_cooling_setpoint') && (['cool', 'dry'].includes(mode) || !has('occupied_heating_setpoint'));
      const temperature = (cools ? hvacThermostat.occupiedCoolingSetpoint : hvacThermostat.occupiedHeatingSetpoint) / 100;
      return { status: mode ? 'on' : 'off', mode, temperature };
    }
  }
}

/** A command that the device offers, and what must be true once it is confirmed. */
function chooseCommand(random, { actions, ranges, modes }, expose) {
  const within = ({ min, max }, step) => random.between(Math.ceil(min / step), Math.floor(max / step)) * step;
  const canBeOff = expose.type !== 'climate' || expose.features.some(({ name, values }) => name === 'system_mode' && values.includes('off'));
  const switching = (action, status) => () => ({ action, wanted: { status } });
  const choices = {
    get_status: () => ({ action: 'get_status' }),
    lock: switching('lock', 'locked'),
    unlock: switching('unlock', 'unlocked'),
    open: () => ({ action: 'open', wanted: { position: 100 } }),
    close: () => ({ action: 'close', wanted: { position: 0 } }),
    toggle: () => ({ action: 'toggle' }),
    set_position: (value = random.between(0, 100)) => ({ action: 'set_position', value, wanted: { position: value } }),
    set_brightness: (value = random.between(1, 100)) => ({ action: 'set_brightness', value, wanted: { status: 'on', brightness: value } }),
    set_color_temperature: (value = within(ranges.color_temperature, 50)) => ({ action: 'set_color_temperature', value, wanted: { status: 'on', mired: Math.round(1e6 / value) } }),
    set_temperature: (value = within(ranges.temperature, 1)) => ({ action: 'set_temperature', value, wanted: { temperature: value } }),
    set_mode: (mode = random.pick(modes)) => ({ action: 'set_mode', mode, wanted: { mode } }),
  };
  if (expose.type !== 'cover' && canBeOff) Object.assign(choices, { on: switching('on', 'on'), off: switching('off', 'off') });
  return choices[random.pick(actions.filter((action) => action in choices))]();
}

/** What a confirmed `toggle` or `get_status` claims. */
function claimOf(action, state, truth) {
  if (action === 'toggle') return { status: state.status };
  const claim = { ...state, mired: state.color_temperature && Math.round(1e6 / state.color_temperature) };
  return Object.fromEntries(Object.entries(claim).filter(([field, value]) => value !== undefined && truth[field] !== undefined));
}

function chooseConduct(random, mayOvertake) {
  const healthy = { isQuiet: random.chance(40), moveMs: random.pick([0, 0, 300]) };
  if (random.chance(70)) return { isHealthy: true, conduct: healthy };
  const fault = random.pick([
    { commands: 'lost' },
    { commands: 'lost', lostReads: 99, lostAfterMs: 300 },
    { commands: 'rejected' },
    { commands: 'rejected', lostReads: 2 },
    { commands: random.pick(['ignored', 'jammed']) },
    { lostReads: 2 },
    { delayMs: 600, overtakes: mayOvertake },
    { delayMs: TIMEOUT_MS + 500, overtakes: mayOvertake },
  ]);
  return { isHealthy: false, conduct: { ...healthy, ...fault } };
}

/** Reports that say nothing about the command, but make zigbee2mqtt repeat its cache. */
async function chatter(radio, { expose, endpoint }, pauseMs, amount) {
  await sleep(pauseMs);
  await radio.report('genPowerCfg', { batteryPercentageRemaining: amount }, endpoint);
  if (expose.type === 'climate') await radio.report('hvacThermostat', { localTemp: 1800 + amount }, endpoint);
  if (expose.type === 'light' || expose.type === 'switch') await radio.report('genOnOff', { startUpOnOff: amount % 2 }, endpoint);
}

const agrees = (truth, claim) => Object.entries(claim).every(([field, value]) => truth[field] === value);

async function commandModel({ hub, radio, model, name, random, mayOvertake, tally }) {
  const output = random.pick(model.outputs);
  const id = idOf(name, model, output);
  const offered = await hub.status(id);
  let standing;
  for (let count = 0; count < COMMANDS_PER_MODEL; count++) {
    const { action, value, mode, wanted } = chooseCommand(random, offered, output.expose);
    const { isHealthy, conduct } = chooseConduct(random, mayOvertake);
    const before = await radio.behave(conduct);
    const chatting = random.chance(60) && chatter(radio, output, random.between(0, 40), random.between(100, 200));
    const result = await hub.control(id, action, value, mode);
    const after = await radio.look();
    await chatting;

    const truth = truthOf(model, output, after.attributes);
    const isConfirmed = result.outcome === 'confirmed';
    const account = JSON.stringify({ model: model.model, action, value, mode, conduct, result, truth, frames: after.frames });
    const claim = wanted ?? (isConfirmed && claimOf(action, result.state, truth));
    // A reading of something that is still moving is out of date at once, and cannot be judged.
    const isJudged = action !== 'get_status' || before.underWay === 0;
    const hasNotToggled = action === 'toggle' && before.underWay === 0 && truthOf(model, output, before.attributes).status === truth.status;
    tally.commands++;
    if (isConfirmed) tally.confirmed++;
    if (isConfirmed && isJudged && (!agrees(truth, claim) || hasNotToggled)) tally.contradicted.push(account);
    if (isHealthy && before.underWay === 0) {
      tally.healthy++;
      if (!isConfirmed) tally.missed.push(account);
    }
    if (action !== 'get_status') standing = isConfirmed && agrees(truth, claim) ? { claim, account } : undefined;
    // Mostly a device gets over one fault before its next command, and sometimes it does not.
    if (random.chance(75) && !isHealthy) await until(async () => (await radio.look()).underWay === 0);
  }
  await untilQuiet(radio);
  if (standing && !agrees(truthOf(model, output, (await radio.look()).attributes), standing.claim)) tally.undone.push(standing.account);
}

function idOf(name, model, { expose }) {
  return model.outputs.length === 1 ? name : `${name}/${expose.endpoint ?? expose.type}`;
}

async function sweep(t, hubName, settings) {
  const models = new Map(chooseModels().map((model, index) => [`device${index}`, model]));
  // Logging every message would take most of zigbee2mqtt's time.
  const quieter = { ...settings, advanced: { log_level: 'warning', log_namespaced_levels: { z2m: 'info', 'z2m:mqtt': 'warning' } } };
  const network = await startNetwork(t, Object.fromEntries([...models].map(([name, model]) => [name, { model }])), quieter);
  const devices = [];
  for (const [name, model] of models) {
    for (const output of model.outputs.filter(({ expose }) => expose.type === 'lock')) {
      devices.push({ id: idOf(name, model, output), kind: 'lock', approval: false, driver: { type: 'zigbee2mqtt' } });
    }
  }
  const hub = await connectHub(t, network, { hub: hubName, devices, timeoutMs: TIMEOUT_MS });
  for (const [name, model] of models) await hub.shows(idOf(name, model, model.outputs[0]), { online: true });
  await Promise.all([...models.keys()].map((name) => untilQuiet(network.device(name))));

  // Without `optimistic` zigbee2mqtt gives no receipt, and the order of its frames has to be trusted.
  const mayOvertake = settings.device_options?.optimistic !== false;
  const tally = { commands: 0, confirmed: 0, healthy: 0, missed: [], contradicted: [], undone: [] };
  const waiting = [...models].map(([name, model], index) => ({ name, model, random: dice(SEED * 1000 + index) }));
  async function work(place) {
    await sleep(place * 50);
    while (waiting.length > 0) {
      const next = waiting.pop();
      await commandModel({ ...next, hub, radio: network.device(next.name), mayOvertake, tally });
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, (_, place) => work(place)));

  t.diagnostic(
    `seed ${SEED}: ${tally.commands} commands to ${models.size} models, ${tally.confirmed} confirmed, ${tally.contradicted.length} contradicted, ` +
      `${tally.undone.length} undone later; ${tally.healthy - tally.missed.length} of ${tally.healthy} healthy ones confirmed`,
  );
  assert.ok(models.size >= 100 && tally.commands >= 2000 && tally.healthy >= 1000);
  assert.deepEqual([...tally.contradicted, ...tally.undone].slice(0, 10), []);
  assert.ok(tally.missed.length <= tally.healthy / 100, tally.missed.slice(0, 20).join('\n'));
  for (const account of tally.missed) t.diagnostic(`not confirmed: ${account}`);
}

test('the sweep through harmony-mcp serve, with default settings', (t) => sweep(t, 'harmony-mcp serve', SETTINGS['default settings']));
test('the sweep through scripts/hub, with optimistic: false', (t) => sweep(t, 'scripts/hub', SETTINGS['optimistic: false']));
