// What a hub says of a command to one entity, judged by what Home Assistant holds and was asked.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { HUBS, until } from '../support/hubs.mjs';
import { connectHub } from './hub.mjs';
import {
  LATE_MS, assertConfirmed, assertGatewaySays, assertMayStillRun, assertOffline, assertRefused, assertUnknownAndOver,
  climate, described, lamp, lock, postState, runCases,
} from './outcome-cases.mjs';
import { openSocket } from './socket.mjs';

const lit = (brightness) => ({ state: 'on', attributes: { brightness } });

/** Home Assistant's own MCP server answers "done" for each of these. */
const THREE_FAULTS = [
  {
    title: 'an unavailable lamp is offline, and the command is neither sent nor kept for its return',
    entities: [lamp('unplugged', 'unavailable')],
    async run({ hub, entity, control }) {
      assertOffline(await control('on'), /unavailable/);
      await entity.change({ available: true });
      await hub.shows(entity.id, { online: true, status: 'off' });
      assertGatewaySays(await control('off'), { status: 'off' });
      assert.deepEqual(entity.services(), ['turn_off']);
    },
  },
  {
    title: 'a lamp that ignores the command is unknown, is asked once, and is still listed off',
    entities: [lamp('deaf', 'deaf')],
    async run({ hub, entity, control }) {
      assertMayStillRun(await control('on'), /does not show it/);
      assert.deepEqual([entity.services(), (await hub.status(entity.id)).status], [['turn_on'], 'off']);
    },
  },
  {
    title: 'a lock that jams is unknown, and not fully locked',
    entities: [lock('jamming', 'jams')],
    async run({ hub, entity, control }) {
      assertUnknownAndOver(await control('lock'), /jammed/);
      assert.deepEqual([await entity.state(), (await hub.status(entity.id)).status], ['jammed', 'not_fully_locked']);
    },
  },
];

const OBEDIENT = Object.entries({ prompt: 'healthy', polled: 'polled', delayed: { delay_ms: 700 }, blocking: { block_ms: 700 } }).map(([id, behaviour]) => ({
  title: `a ${id} lamp is confirmed on its own word, and not before it shows it`,
  entities: [lamp(id, behaviour)],
  async run({ entity, control }) {
    assertConfirmed(await control('set_brightness', 40), { status: 'on', brightness: 40 });
    assert.deepEqual([await entity.attribute('brightness'), entity.services()], [102, ['turn_on']]);
  },
}));

/** The lamp ignores the hub's call, and then `switchOn` has it lit by other means. */
const litByAnother = (who, id, switchOn, configuration) => ({
  title: `a lamp that ${who} switched on meanwhile is the gateway's word`,
  entities: [lamp(id, 'deaf')],
  configuration,
  async run({ homeAssistant, entity, control }) {
    const switching = control('on');
    await entity.untilCalled();
    await entity.change({ behaviour: 'healthy' });
    await switchOn(homeAssistant, entity.id);
    assertGatewaySays(await switching, { status: 'on' });
  },
});

const GATEWAYS_WORD = [
  {
    title: 'a lamp that only assumes its state is the gateway\'s word',
    entities: [lamp('infrared', { assumed: true, deaf: true })],
    run: async ({ control }) => assertGatewaySays(await control('on'), { status: 'on' }),
  },
  {
    title: 'a lamp that was on already is the gateway\'s word, and is still sent the command',
    entities: [lamp('already_on', 'deaf', { state: 'on' })],
    async run({ entity, control }) {
      assertGatewaySays(await control('on'), { status: 'on' });
      assert.deepEqual(entity.services(), ['turn_on']);
    },
  },
  {
    title: 'an assumed state that is taken back at once is not confirmed',
    entities: [lamp('assumed_and_corrected', { assumed: true, optimistic_revert: true })],
    run: async ({ control }) => assertMayStillRun(await control('on')),
  },
  litByAnother('another person', 'lit_by_person', async ({ url, viewerToken }, id) => {
    const socket = await openSocket(url, viewerToken);
    await socket.send({ type: 'call_service', domain: 'light', service: 'turn_on', service_data: { entity_id: id } });
    socket.close();
  }),
  litByAnother('an automation', 'lit_by_automation', ({ send }) => send({ type: 'fire_event', event_type: 'dusk' }), {
    automation: [{ triggers: [{ trigger: 'event', event_type: 'dusk' }], actions: [{ action: 'light.turn_on', target: { entity_id: 'light.lit_by_automation' } }] }],
  }),
  {
    title: 'get_status is the gateway\'s word, and calls nothing',
    entities: [lamp('queried', 'healthy', lit(51))],
    async run({ entity, control }) {
      assertGatewaySays(await control('get_status'), { status: 'on', brightness: 20 });
      assert.deepEqual(entity.services(), []);
    },
  },
  {
    title: 'a scene is the gateway\'s word each time, though its lamp is deaf',
    id: 'scene.evening',
    entities: [lamp('in_scene', 'deaf')],
    configuration: { scene: [{ name: 'evening', entities: { 'light.in_scene': 'on' } }] },
    async run({ entity, control }) {
      assertGatewaySays(await control('activate'));
      assertGatewaySays(await control('activate'));
      assert.deepEqual(entity.services(), ['turn_on', 'turn_on']);
    },
  },
  {
    title: 'the limit: an optimistic lamp is confirmed, and its state is then corrected',
    entities: [lamp('optimistic', 'optimistic_revert')],
    async run({ hub, entity, control }) {
      // A busy machine may bring the hub the change and its undoing together.
      const result = await control('on');
      if (result.outcome === 'confirmed') assertConfirmed(result);
      else assertMayStillRun(result);
      await hub.shows(entity.id, { status: 'off' });
    },
  },
];

/** A lamp at 10 of 255 is asked for 40%, which is 102, and goes to `reached` on its own. */
const landsAt = (reached, verdict, judge) => ({
  title: `a brightness that moves to ${reached} of 255 in place of 102 is ${verdict}`,
  entities: [lamp(`lands_at_${reached}`, 'deaf', lit(10))],
  async run({ entity, control }) {
    const dimming = control('set_brightness', 40);
    await entity.untilCalled();
    await entity.change(lit(reached));
    judge(await dimming);
  },
});

const TOLERANCES = [
  landsAt(105, 'confirmed', assertConfirmed),
  landsAt(106, 'unknown', assertMayStillRun),
  {
    title: 'a brightness that was near, and has not moved, is unknown',
    entities: [lamp('near_and_deaf', 'deaf', lit(102))],
    run: async ({ control }) => assertMayStillRun(await control('set_brightness', 41)),
  },
];

const FAILURES = [
  {
    title: 'a failure of the integration may still run, and is quoted',
    entities: [lamp('raising', 'raises')],
    run: async ({ control }) => assertMayStillRun(await control('on'), /raising did not answer/),
  },
  {
    title: 'a failure of the integration is not confirmed though it was so already',
    entities: [lamp('raising_and_on', 'raises', { state: 'on' })],
    run: async ({ control }) => assertMayStillRun(await control('on')),
  },
  {
    title: 'a lamp that goes away after the call may still run',
    entities: [lamp('vanishing', 'deaf')],
    async run({ entity, control }) {
      const switching = control('on');
      await entity.untilCalled();
      await entity.change({ available: false });
      assertMayStillRun(await switching, /unavailable/);
    },
  },
  {
    title: 'a lamp that is removed after the call may still run, and is not commanded afterwards',
    entities: [lamp('removed', 'deaf')],
    async run({ homeAssistant, entity, control }) {
      const switching = control('on');
      await entity.untilCalled();
      await homeAssistant.callService('faulty', 'remove', { entity_id: entity.id });
      assertMayStillRun(await switching);
      assert.match((await control('on')).outcome, /offline|refused/);
      assert.deepEqual(entity.services(), ['turn_on']);
    },
  },
  {
    title: 'a lamp that blocks past the timeout holds up no other',
    entities: [lamp('stuck_in_call', { block_ms: LATE_MS }), lamp('beside_stuck')],
    async run({ hub, entity, control }) {
      const switching = control('on');
      await entity.untilCalled();
      assertConfirmed(await hub.control('light.beside_stuck', 'on'), { status: 'on' });
      assert.equal(await entity.state(), 'off');
      assertMayStillRun(await switching);
      await hub.shows(entity.id, { status: 'on' });
    },
  },
  {
    title: 'a lock that was jammed is confirmed neither way until it turns',
    entities: [lock('jammed_before', 'jams', { state: 'jammed' })],
    async run({ entity, control }) {
      assertUnknownAndOver(await control('lock'), /jammed/);
      assertUnknownAndOver(await control('unlock'), /jammed/);
      await entity.change({ behaviour: 'healthy' });
      assertConfirmed(await control('lock'), { status: 'locked' });
    },
  },
  {
    title: 'an old jam does not show that the command is over',
    entities: [lock('jammed_and_slow', { delay_ms: LATE_MS }, { state: 'jammed' })],
    async run({ entity, control }) {
      assertMayStillRun(await control('lock'));
      await entity.untilState('locked');
    },
  },
  {
    title: 'a lock that is still turning at the timeout is not in progress',
    entities: [lock('turning', 'deaf')],
    async run({ entity, control }) {
      const locking = control('lock');
      await entity.untilCalled();
      await entity.change({ state: 'locking', keep_context: true });
      assertMayStillRun(await locking);
    },
  },
  {
    title: 'a vacuum that reports an error, which may not be of our call, is unknown',
    id: 'vacuum.tangled',
    configuration: { vacuum: [] },
    async run({ homeAssistant, hub, entity, control }) {
      const canStartAndTellState = { supported_features: 8192 | 4096 };
      await postState(homeAssistant, entity.id, 'docked', canStartAndTellState);
      await hub.shows(entity.id, { status: 'docked' });
      const starting = control('start');
      await entity.untilCalled();
      await postState(homeAssistant, entity.id, 'error', canStartAndTellState);
      assertMayStillRun(await starting, /reports an error/);
    },
  },
];

/** Makes the hub believe in a range that Home Assistant does not accept. */
async function overstateRange({ homeAssistant, hub, entity }) {
  const { state, attributes } = await homeAssistant.state(entity.id);
  await postState(homeAssistant, entity.id, state, { ...attributes, max_temp: 50 });
  await until(async () => (await hub.status(entity.id)).ranges.temperature.max === 50);
}

const REFUSALS = [
  {
    title: 'a call that Home Assistant finds invalid is refused in its words',
    entities: [climate('overstated')],
    async run(tools) {
      await overstateRange(tools);
      assertRefused(await tools.control('set_temperature', 45), /temperature 45.* is not valid/);
      assert.equal(await tools.entity.attribute('temperature'), 21);
    },
  },
  {
    title: 'several settings are unknown when a later one fails',
    entities: [climate('half_set')],
    async run(tools) {
      const { hub, entity } = tools;
      await overstateRange(tools);
      const result = await hub.set(entity.id, { mode: 'cool', temperature: 45 });
      assert.equal(result.outcome, 'unknown', JSON.stringify(result));
      assert.deepEqual([await entity.state(), await entity.attribute('temperature')], ['cool', 21]);
    },
  },
  {
    title: 'several settings are unknown when only one of them is shown',
    entities: [lamp('half_shown', 'deaf', { attributes: { supported_color_modes: ['color_temp'] } })],
    async run({ hub, entity }) {
      const setting = hub.set(entity.id, { brightness: 40, color_temperature: 5000 });
      await entity.untilCalled();
      await entity.change({ ...lit(102), keep_context: true });
      assertMayStillRun(await setting);
    },
  },
  ...[
    [climate('no_target', 'healthy', { attributes: { temperature: null } }), 'temperature'],
    [lamp('no_state', 'healthy', { state: 'unknown' }), 'brightness'],
    [described('number')('no_value', 'healthy', { state: null }), 'value'],
  ].map(([unknown, name]) => ({
    title: `an unknown ${name} is not adjusted`,
    entities: [unknown],
    async run({ entity, control }) {
      assertRefused(await control(`adjust_${name}`, 2), new RegExp(`set_${name}`));
      assert.deepEqual(entity.services(), []);
    },
  })),
  {
    title: 'a read-only user sees the lamp, and is refused even what is so already',
    entities: [lamp('forbidden')],
    async run({ t, homeAssistant, entity }) {
      const hub = await connectHub(t, homeAssistant, { entities: 'all', settings: { token: homeAssistant.readOnlyToken } });
      await hub.shows(entity.id, { status: 'off' });
      for (const action of ['on', 'off']) assertRefused(await hub.control(entity.id, action), /may not command/);
      assert.equal(await entity.state(), 'off');
    },
  },
];

test('single entities', { concurrency: true }, (t) => runCases(t, [...OBEDIENT, ...GATEWAYS_WORD, ...TOLERANCES, ...FAILURES, ...REFUSALS]));

for (const hub of Object.keys(HUBS)) test(`three faulty devices through ${hub}`, { concurrency: true }, (t) => runCases(t, THREE_FAULTS, { hub }));
