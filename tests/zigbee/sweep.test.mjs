// Seeded commands to many real models, on a radio that loses, rejects and delays them.
// ZIGBEE_SEED picks other models, commands and faults. ZIGBEE_ONLY=cover keeps to some sorts of model.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { until } from '../support/hubs.mjs';
import { hasFeature, hasStandardStop, standardModels } from './catalogue.mjs';
import { agrees, goalsOf, hexOf, truthOf } from './judge.mjs';
import { SETTINGS, connectHub, startNetwork, untilQuiet } from './network.mjs';

const SEED = Number(process.env.ZIGBEE_SEED ?? 1);
const ONLY = process.env.ZIGBEE_ONLY ?? '';
/** The slowest come last, and are started first. */
const MODELS_OF_SORT = { remote: 8, switch: 26, light: 24, 'light with x and y': 22, 'light with hue': 4, climate: 9, 'climate with fan': 7, lock: 12, cover: 9, 'cover with tilt': 7 };
const COMMANDS_PER_MODEL = 17;
const TIMEOUT_MS = 3000;
const AT_ONCE = 36;
const STALL_MS = 1500;
const SLOW_MOTOR = { moveMs: TIMEOUT_MS + 1500, steps: 15 };
const VALVE_STATUS = { open: 'on', closed: 'off' };
/** zigbee2mqtt's features that the radio models, by our name for them. */
const FEATURES = {
  position: ['position'],
  tilt: ['tilt'],
  brightness: ['brightness'],
  color: ['color_xy', 'color_hs'],
  color_temperature: ['color_temp'],
  temperature: ['occupied_heating_setpoint', 'occupied_cooling_setpoint'],
  mode: ['system_mode'],
  fan_mode: ['fan_mode'],
};

function dice(seed) {
  const generator = xoroshiro128plus(seed);
  // Its first numbers are much alike for seeds that are.
  generator.jump();
  const between = (low, high) => uniformInt(generator, low, high);
  return { between, pick: (list) => list[between(0, list.length - 1)], chance: (percent) => between(1, 100) <= percent };
}

function sortOf({ outputs }) {
  const expose = outputs[0]?.expose;
  if (!expose) return 'remote';
  if (hasFeature(expose, 'color_xy')) return 'light with x and y';
  if (hasFeature(expose, 'color_hs')) return 'light with hue';
  if (hasFeature(expose, 'tilt')) return 'cover with tilt';
  return hasFeature(expose, 'fan_mode') ? 'climate with fan' : expose.type;
}

function chooseModels(t) {
  const random = dice(SEED);
  const bySort = Object.groupBy(standardModels(), sortOf);
  t.diagnostic(`models to draw from: ${Object.keys(MODELS_OF_SORT).map((sort) => `${sort} ${bySort[sort].length}`).join(', ')}`);
  const chosen = [];
  for (const [sort, count] of Object.entries(MODELS_OF_SORT).filter(([sort]) => sort.includes(ONLY))) {
    const left = bySort[sort];
    for (let taken = 0; taken < count; taken++) chosen.push(...left.splice(random.between(0, left.length - 1), 1));
  }
  return chosen;
}

/** For each property, a value to set and what must be true once that is confirmed. */
function chooseSettings(random, { ranges, modes, properties }) {
  const within = ({ min, max }, step) => random.between(Math.ceil(min / step), Math.floor(max / step)) * step;
  const plain = (name, value) => ({ value, wanted: { [name]: value } });
  const lit = (value, wanted) => ({ value, wanted: { status: 'on', ...wanted } });
  const color = () => {
    const channels = [random.between(0, 255), random.pick([0, random.between(0, 255)])];
    return hexOf(channels.toSpliced(random.between(0, 2), 0, 255));
  };
  // The one that it starts with, and keeps while it shows a colour.
  const kelvin = ({ min, max }) => (random.chance(40) && min <= 2700 && max >= 2700 ? 2700 : within({ min, max }, 50));
  return {
    position: () => plain('position', random.between(0, 100)),
    tilt: () => plain('tilt', random.between(0, 100)),
    brightness: (value = random.between(1, 100)) => lit(value, { brightness: value }),
    color: (value = color()) => lit(value, { color: value }),
    color_temperature: (value = kelvin(ranges.color_temperature)) => lit(value, { mired: Math.round(1e6 / value) }),
    temperature: () => plain('temperature', within(ranges.temperature, 1)),
    mode: () => plain('mode', random.pick(modes)),
    fan_mode: () => plain('fan_mode', random.pick(properties.fan_mode.values)),
  };
}

/** A command that the device offers, and what must be true once it is confirmed. */
function chooseCommand(random, offered, { expose }, only = () => true) {
  const switching = (action, status) => () => ({ action, wanted: { status } });
  const choices = {
    get_status: () => ({ action: 'get_status' }),
    lock: switching('lock', 'locked'),
    unlock: switching('unlock', 'unlocked'),
    open: () => ({ action: 'open', wanted: { position: 100 } }),
    close: () => ({ action: 'close', wanted: { position: 0 } }),
    stop: () => ({ action: 'stop' }),
    toggle: () => ({ action: 'toggle' }),
  };
  if (expose.type !== 'cover') Object.assign(choices, { on: switching('on', 'on'), off: switching('off', 'off'), open: switching('open', 'on'), close: switching('close', 'off') });
  const settings = chooseSettings(random, offered);
  const names = Object.keys(settings).filter((name) => offered.actions.includes(`set_${name}`) && FEATURES[name].some((feature) => hasFeature(expose, feature)));
  for (const name of names) {
    choices[`set_${name}`] = () => {
      const { value, wanted } = settings[name]();
      return { action: `set_${name}`, [name === 'mode' ? 'mode' : 'value']: value, wanted };
    };
  }
  const actions = offered.actions.filter((action) => action in choices && !offered.needs_approval?.includes(action));
  // A lamp shows a colour or a white, and never both.
  const leftOut = random.pick(['color', 'color_temperature']);
  const together = names.filter((name) => name !== leftOut);
  if (together.length > 1) {
    actions.push('set');
    choices.set = () => {
      const parts = together.map((name) => ({ name, ...settings[name]() }));
      return { action: 'set', settings: parts.map(({ name, value }) => ({ name, value: `${value}` })), wanted: Object.assign({}, ...parts.map((part) => part.wanted)) };
    };
  }
  return choices[random.pick(actions.filter(only))]();
}

/** What a confirmed `toggle`, `stop` or `get_status` claims. */
function claimOf(action, shown, truth) {
  const state = { ...shown, status: VALVE_STATUS[shown.status] ?? shown.status };
  if (action === 'toggle') return { status: state.status };
  const claim = { ...state, mired: state.color_temperature && Math.round(1e6 / state.color_temperature) };
  if (action === 'stop') delete claim.status;
  return Object.fromEntries(Object.entries(claim).filter(([field, value]) => value !== undefined && truth[field] !== undefined));
}

function chooseConduct(random, mayOvertake, mayBeSlow) {
  const healthy = { isQuiet: random.chance(40), moveMs: random.pick([0, 0, 300]), ...(mayBeSlow && random.chance(20) && SLOW_MOTOR) };
  if (random.chance(70)) return { isHealthy: true, conduct: healthy };
  const fault = random.pick([
    { commands: 'lost' },
    { commands: 'lost', lostReads: 99, lostAfterMs: 300 },
    { commands: 'rejected' },
    { commands: 'rejected', lostReads: 2 },
    { commands: random.pick(['ignored', 'jammed']) },
    { lostReads: 2 },
    ...(mayBeSlow ? [{ ...SLOW_MOTOR, stallsAfter: 2 }] : []),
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

/** The rows of the tally that a command counts in. */
function subjectsOf({ action, wanted = {} }, result, isInterrupting) {
  const subjects = ['all', ...['color', 'tilt', 'fan_mode'].filter((field) => field in wanted)];
  if (action === 'stop' || action === 'set') subjects.push(action);
  if (isInterrupting) subjects.push('interrupting');
  if (result.in_progress) subjects.push('in_progress');
  return subjects;
}

/** Sends a cover on a long way, and returns while it is moving, with the promise of that command's result. */
async function setOff(hub, radio, id, position, random) {
  await radio.behave({ ...SLOW_MOTOR, isQuiet: random.chance(40) });
  const result = hub.control(id, position < 50 ? 'open' : 'close');
  await until(async () => Object.keys((await radio.look()).moves).length > 0, `${id} to set off`);
  await sleep(random.between(0, 900));
  return { result };
}

async function commandModel({ hub, radio, model, name, random, mayOvertake, tally }) {
  const output = random.pick(model.outputs);
  const id = idOf(name, model, output);
  const offered = await hub.status(id);
  if (!hasStandardStop(model)) offered.actions = offered.actions.filter((action) => action !== 'stop');
  const isCover = output.expose.type === 'cover';
  const truthIn = (seen) => truthOf(model, output, seen.attributes);
  let standing;
  for (let count = 0; count < COMMANDS_PER_MODEL; count++) {
    const atFirst = await radio.look();
    const isInterrupting = isCover && hasFeature(output.expose, 'position') && random.chance(25) && atFirst.underWay === 0;
    const earlier = isInterrupting && (await setOff(hub, radio, id, truthIn(atFirst).position, random));
    const command = chooseCommand(random, offered, output, (action) => {
      if (isCover && !hasFeature(output.expose, 'position') && ['open', 'close', 'toggle', 'stop'].includes(action)) return false;
      return !isInterrupting || action === 'stop' || action === 'set_position';
    });
    const { wanted, ...call } = command;
    const { action } = call;
    const { isHealthy, conduct } = chooseConduct(random, mayOvertake, isCover && !isInterrupting);
    const before = await radio.behave(conduct);
    const chatting = random.chance(60) && chatter(radio, output, random.between(0, 40), random.between(100, 200));
    const result = await hub.call('control_device', { device_id: id, ...call });
    const after = await radio.look();
    await chatting;

    const truth = truthIn(after);
    const goals = goalsOf(model, output, after.moves);
    const isConfirmed = result.outcome === 'confirmed';
    const account = JSON.stringify({ model: model.model, ...call, isInterrupting, conduct, result, truth, goals, frames: after.frames.join() });
    const claim = wanted ?? (isConfirmed && claimOf(action, result.state, truth));
    // A reading of something that is still moving is out of date at once, and cannot be judged.
    const isJudged = action !== 'get_status' || before.underWay === 0;
    const hasNotToggled = action === 'toggle' && before.underWay === 0 && truthIn(before).status === truth.status;
    const hasNotStopped = action === 'stop' && Object.keys(goals).length > 0;
    // What is said to be on its way is judged by where its motors are heading.
    const heading = result.in_progress ? { ...truth, ...goals } : truth;
    // One that set off and got stuck is on its way for all that anyone can know, until its answers show otherwise.
    const hasJustStalled = result.in_progress && conduct.stallsAfter && !agrees(truth, truthIn(before)) && after.shownStillMs < STALL_MS;
    const holds = isConfirmed && (agrees(heading, claim) || hasJustStalled === true) && !hasNotToggled && !hasNotStopped;
    if (isConfirmed && isJudged && !holds) tally.contradicted.push(account);
    const isCounted = isHealthy && atFirst.underWay === 0;
    if (isCounted && !isConfirmed) tally.missed.push(account);
    for (const subject of subjectsOf(command, result, isInterrupting)) {
      const row = (tally.rows[subject] ??= { commands: 0, confirmed: 0, contradicted: 0, healthy: 0, healthyConfirmed: 0 });
      row.commands++;
      row.confirmed += Number(isConfirmed);
      row.contradicted += Number(isConfirmed && isJudged && !holds);
      row.healthy += Number(isCounted);
      row.healthyConfirmed += Number(isCounted && isConfirmed);
    }
    const interrupted = await earlier.result;
    if (interrupted?.outcome === 'confirmed' && !interrupted.in_progress) tally.contradicted.push(`${JSON.stringify(interrupted)} before ${account}`);
    if (action !== 'get_status') standing = holds && !hasJustStalled ? { claim, account } : undefined;
    // Mostly a device gets over one fault before its next command, and sometimes it does not.
    if (random.chance(75) && (!isHealthy || result.in_progress)) await until(async () => (await radio.look()).underWay === 0);
  }
  await untilQuiet(radio);
  if (standing && !agrees(truthIn(await radio.look()), standing.claim)) tally.undone.push(standing.account);
}

/** Bursts of presses, among repeated frames and reports that make zigbee2mqtt publish its cache. */
async function pressRemote({ hub, radio, model, name, random, tally }) {
  const pressed = [];
  for (let count = 0; count < COMMANDS_PER_MODEL; count++) {
    const burst = Array.from({ length: random.between(1, 4) }, () => random.pick(['on', 'off']));
    pressed.push(...burst);
    await radio.press('genOnOff', random.chance(30) ? [...burst, 'again'] : burst);
    if (random.chance(60)) await radio.report('genPowerCfg', { batteryPercentageRemaining: random.between(100, 200) });
    await sleep(random.between(0, 400));
  }
  await until(() => hub.eventsOf(name).length >= pressed.length, `the presses of ${model.model}`);
  tally.presses.push({ name, model: model.model, pressed });
}

function idOf(name, model, output) {
  return model.outputs.length <= 1 ? name : `${name}/${output.expose.endpoint ?? output.expose.type}`;
}

async function sweep(t, hubName, settings) {
  const models = new Map(chooseModels(t).map((model, index) => [`device${index}`, model]));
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
  await hub.watch();
  await Promise.all([...models.keys()].map((name) => untilQuiet(network.device(name))));

  // Without `optimistic` zigbee2mqtt gives no receipt, and the order of its frames has to be trusted.
  const mayOvertake = settings.device_options?.optimistic !== false;
  const tally = { rows: {}, presses: [], missed: [], contradicted: [], undone: [] };
  const waiting = [...models].map(([name, model], index) => ({ name, model, random: dice(SEED * 1000 + index) }));
  async function work(place) {
    await sleep(place * 50);
    while (waiting.length > 0) {
      const next = waiting.pop();
      const run = next.model.outputs.length > 0 ? commandModel : pressRemote;
      await run({ ...next, hub, radio: network.device(next.name), mayOvertake, tally });
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, (_, place) => work(place)));

  const { all } = tally.rows;
  const presses = tally.presses.flatMap(({ pressed }) => pressed).length;
  const events = tally.presses.flatMap(({ name }) => hub.eventsOf(name)).length;
  t.diagnostic(`seed ${SEED}: ${models.size} models, ${tally.undone.length} undone later; ${presses} presses gave ${events} events`);
  t.diagnostic('| | Commands | Confirmed | Contradicted by the radio | Healthy ones confirmed |');
  for (const [subject, row] of Object.entries(tally.rows).sort()) {
    t.diagnostic(`| ${subject} | ${row.commands} | ${row.confirmed} | ${row.contradicted} | ${row.healthyConfirmed} of ${row.healthy} |`);
  }
  for (const account of tally.missed) t.diagnostic(`not confirmed: ${account}`);
  assert.deepEqual([...tally.contradicted, ...tally.undone].slice(0, 10), []);
  for (const { name, model, pressed } of tally.presses) assert.deepEqual(hub.eventsOf(name), pressed, model);
  if (!ONLY) {
    assert.ok(models.size >= 100 && all.commands >= 2000 && all.healthy >= 1000 && presses >= 100);
    for (const subject of ['color', 'tilt', 'fan_mode', 'stop', 'set', 'interrupting', 'in_progress']) assert.ok(tally.rows[subject]?.confirmed >= 5, subject);
  }
  assert.ok(tally.missed.length <= (all?.healthy ?? 0) / 100, tally.missed.slice(0, 20).join('\n'));
}

test('the sweep through harmony-mcp serve, with default settings', (t) => sweep(t, 'harmony-mcp serve', SETTINGS['default settings']));
test('the sweep through scripts/hub, with optimistic: false', (t) => sweep(t, 'scripts/hub', SETTINGS['optimistic: false']));
