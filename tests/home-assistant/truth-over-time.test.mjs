// Outcomes that depend on more than one change: groups, covers on their way, and commands that land late.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/hubs.mjs';
import {
  LATE_MS, TIMEOUT_MS, assertConfirmed, assertGatewaySays, assertInProgress, assertMayStillRun, assertUnknownAndOver,
  cover, entityAt, lamp, lock, runCases,
} from './outcome-cases.mjs';

const SLOW_TRAVEL = { travel_ms: 2 * TIMEOUT_MS };

const groupOf = (name, members) => ({ platform: 'group', name, entities: members.map((id) => `light.${id}`) });
const group = (name, entities) => ({ id: `light.${name}`, entities, configuration: { light: [groupOf(name, entities.map(({ id }) => id))] } });

const GROUPS = [
  {
    title: 'a group whose members all follow is the gateway\'s word, once the slowest has',
    ...group('sound', [lamp('sound_1'), lamp('sound_2', { delay_ms: 700 })]),
    async run({ homeAssistant, control }) {
      assertGatewaySays(await control('set_brightness', 40), { status: 'on', brightness: 40 });
      assert.equal(await entityAt(homeAssistant, 'light.sound_2').attribute('brightness'), 102);
    },
  },
  ...['deaf', 'unavailable'].map((fault) => ({
    title: `a group with a member that is ${fault} is unknown, though the group is on`,
    ...group(`with_${fault}`, [lamp(`beside_${fault}`), lamp(`${fault}_member`, fault)]),
    async run({ entity, control }) {
      assertMayStillRun(await control('on'), /member/);
      assert.equal(await entity.state(), 'on');
    },
  })),
  {
    title: 'a deaf lamp in a group within a group is not overlooked',
    id: 'light.outer',
    entities: [lamp('inner_sound'), lamp('inner_deaf', 'deaf')],
    configuration: { light: [groupOf('inner', ['inner_sound', 'inner_deaf']), groupOf('outer', ['inner'])] },
    run: async ({ control }) => assertMayStillRun(await control('on'), /member/),
  },
  {
    title: 'a member that stays in another colour mode has not taken the colour temperature',
    ...group('tinted', ['healthy', 'deaf'].map((behaviour) =>
      lamp(`${behaviour}_tinted`, behaviour, { state: 'on', attributes: { supported_color_modes: ['hs', 'color_temp'], hs_color: [0, 100] } }))),
    run: async ({ control }) => assertMayStillRun(await control('set_color_temperature', 4000), /member/),
  },
];

const untilPast = (entity, position) => until(async () => (await entity.attribute('current_position')) > position, `${entity.id} to pass ${position}`);

const COVERS = [
  {
    title: 'a cover is confirmed when it has arrived, and not at the first crack',
    entities: [cover('arriving', { travel_ms: 800 })],
    async run({ entity, control }) {
      assertConfirmed(await control('open'), { position: 100 });
      assert.equal(await entity.state(), 'open');
    },
  },
  {
    title: 'a cover that is on its way at the timeout is in progress, and its state follows it',
    entities: [cover('slow', SLOW_TRAVEL)],
    async run({ hub, entity, control }) {
      const result = await control('open');
      assertInProgress(result);
      assert.ok(result.state.position < 100, JSON.stringify(result));
      await hub.shows(entity.id, { position: 100 });
    },
  },
  {
    title: 'a cover that never sets off may still run',
    entities: [cover('motionless', 'deaf')],
    run: async ({ control }) => assertMayStillRun(await control('open')),
  },
  {
    title: 'a cover that stops short is unknown',
    entities: [cover('sticking', { travel_ms: 800, stick: 40 })],
    async run({ hub, entity, control }) {
      assertUnknownAndOver(await control('open'));
      assert.equal((await hub.status(entity.id)).position, 40);
    },
  },
  {
    title: 'stop interrupts a cover, and is confirmed where it rests',
    entities: [cover('stopped', SLOW_TRAVEL)],
    async run({ entity, control }) {
      const opening = control('open');
      await untilPast(entity, 0);
      const stopped = await control('stop');
      assertConfirmed(stopped, { position: await entity.attribute('current_position') });
      assertUnknownAndOver(await opening, /interrupted/);
      assert.equal(await entity.state(), 'open');
    },
  },
  {
    title: 'a new position interrupts a cover, and is confirmed there',
    entities: [cover('turned_back', SLOW_TRAVEL)],
    async run({ entity, control }) {
      const opening = control('open');
      await untilPast(entity, 10);
      assertConfirmed(await control('set_position', 10), { position: 10 });
      assertUnknownAndOver(await opening, /interrupted/);
      assert.deepEqual(entity.services(), ['open_cover', 'set_cover_position']);
    },
  },
  {
    title: 'a cover that ignores a new position, and only passes it, is neither confirmed nor in progress',
    entities: [cover('passing', SLOW_TRAVEL)],
    async run({ entity, control }) {
      const opening = control('open');
      await untilPast(entity, 0);
      await entity.change({ behaviour: { ...SLOW_TRAVEL, deaf: true } });
      assertMayStillRun(await control('set_position', 50));
      await opening;
    },
  },
  {
    title: 'a cover that ignores stop, and runs on to its end, has not been stopped',
    entities: [cover('unstoppable', { travel_ms: 2000 })],
    async run({ entity, control }) {
      const opening = control('open');
      await untilPast(entity, 0);
      await entity.change({ behaviour: { travel_ms: 2000, deaf: true } });
      const result = await control('stop');
      assert.equal(await entity.attribute('current_position'), 100);
      assertMayStillRun(result);
      await opening;
    },
  },
  {
    title: 'a cover that ignores the command is not in progress because another person sends it half way',
    entities: [cover('sent_half_way', 'deaf')],
    async run({ homeAssistant, entity, control }) {
      const opening = control('open');
      await entity.untilCalled();
      await entity.change({ behaviour: { travel_ms: 4 * TIMEOUT_MS } });
      await homeAssistant.callService('cover', 'set_cover_position', { entity_id: entity.id, position: 50 });
      assertMayStillRun(await opening);
    },
  },
  {
    title: 'a cover that another person moves a little has not set off for a command that it still holds',
    entities: [cover('nudged', { delay_ms: LATE_MS })],
    async run({ homeAssistant, entity, control }) {
      const opening = control('open');
      await entity.untilCalled();
      await entity.change({ behaviour: { travel_ms: 500 } });
      await homeAssistant.callService('cover', 'set_cover_position', { entity_id: entity.id, position: 20 });
      const result = await opening;
      await untilPast(entity, 90);
      assertMayStillRun(result);
    },
  },
];

const LATE_COMMANDS = [
  ...Object.entries({ answered: { delay_ms: LATE_MS }, running: { block_ms: LATE_MS } }).map(([how, behaviour]) => ({
    title: `off is not confirmed while an on that is ${how} can still land`,
    entities: [lamp(`late_${how}`, behaviour)],
    async run({ entity, control }) {
      assertMayStillRun(await control('on'));
      await entity.change({ behaviour: 'healthy' });
      assertMayStillRun(await control('off'));
      await entity.untilState('on');
      assertConfirmed(await control('off'), { status: 'off' });
    },
  })),
  {
    title: 'a brightness is not confirmed while a call for another is still running',
    entities: [lamp('overtaken', { block_ms: LATE_MS })],
    async run({ hub, entity, control }) {
      assertMayStillRun(await control('set_brightness', 20));
      await entity.change({ behaviour: 'healthy' });
      assertMayStillRun(await control('set_brightness', 80));
      await hub.shows(entity.id, { brightness: 20 });
    },
  },
  {
    title: 'a command that never landed stops casting doubt',
    entities: [lamp('forgiven', 'deaf')],
    async run({ control }) {
      assertMayStillRun(await control('on'));
      assertMayStillRun(await control('off'), /earlier command/);
      assertGatewaySays(await until(async () => {
        const result = await control('off');
        return result.outcome === 'confirmed' && result;
      }));
    },
  },
  {
    title: 'a group is not confirmed off while an on for its member can still land',
    ...group('of_late_member', [lamp('late_member', { block_ms: LATE_MS })]),
    async run({ homeAssistant, hub, entity, control }) {
      assertMayStillRun(await hub.control('light.late_member', 'on'));
      await entityAt(homeAssistant, 'light.late_member').change({ behaviour: 'healthy' });
      const result = await control('off');
      await entity.untilState('on');
      assertMayStillRun(result);
    },
  },
  {
    title: 'a member is not confirmed off while an on for its group can still land',
    ...group('late_group', [lamp('of_late_group', { block_ms: LATE_MS })]),
    async run({ homeAssistant, hub, control }) {
      const member = entityAt(homeAssistant, 'light.of_late_group');
      assertMayStillRun(await control('on'));
      await member.change({ behaviour: 'healthy' });
      const result = await hub.control(member.id, 'off');
      await member.untilState('on');
      assertMayStillRun(result);
    },
  },
  {
    title: 'an open that stop interrupts before it has set off may still run, so stop is not confirmed',
    entities: [cover('late_opening', { delay_ms: LATE_MS })],
    async run({ entity, control }) {
      const opening = control('open');
      await entity.untilCalled();
      await entity.change({ behaviour: 'healthy' });
      const stopped = await control('stop');
      await entity.untilState('open');
      assertMayStillRun(await opening);
      assertMayStillRun(stopped);
    },
  },
  {
    title: 'the jam of an earlier command does not show that a later one is over',
    entities: [lock('late_jam', 'deaf', { state: 'locked' })],
    async run({ entity, control }) {
      assertMayStillRun(await control('unlock'));
      await entity.change({ behaviour: { delay_ms: LATE_MS } });
      const second = control('unlock');
      await entity.untilCalled(2);
      for (const state of ['unlocking', 'jammed']) await entity.change({ state });
      const result = await second;
      await entity.untilState('unlocked');
      assertMayStillRun(result);
    },
  },
  {
    title: 'commands that are given at once run in order, each once',
    entities: [lamp('in_order', { delay_ms: 50 })],
    async run({ homeAssistant, entity, control }) {
      const levels = [20, 80, 40, 60];
      const results = await Promise.all(levels.map((level) => control('set_brightness', level)));
      levels.forEach((brightness, at) => assertConfirmed(results[at], { brightness }));
      assert.deepEqual(homeAssistant.calls(entity.id).map(({ data }) => data.brightness), [51, 204, 102, 153]);
    },
  },
];

test('groups, covers and late commands', { concurrency: true }, (t) => runCases(t, [...GROUPS, ...COVERS, ...LATE_COMMANDS]));
