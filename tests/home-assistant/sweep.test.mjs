// Every action of every demo entity, judged by what Home Assistant then holds.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/hubs.mjs';
import { connectHub } from './hub.mjs';
import { importedIds } from './listing.mjs';
import { disagreements, domainOf, goalsOf, heldBy, isMoving, unmetGoals } from './oracle.mjs';
import { startHomeAssistant } from './peer.mjs';
import { planFor } from './sweep-plan.mjs';

const UNITS_OF_HUB = { 'harmony-mcp serve': 'metric', 'scripts/hub': 'us_customary' };
// Well over the 2 s of a demo lock, and well under the 10 s of a cover's whole way.
const TIMEOUT_MS = 6000;
const DOMAINS = `light switch input_boolean fan cover valve climate water_heater humidifier media_player vacuum lock siren event button
  input_button number input_number select input_select scene script sensor binary_sensor`.split(/\s+/);
/** They become readings of another entity. */
const ATTACHED = ['sensor.carbon_dioxide_battery', 'sensor.outside_temperature_battery'];
const TOUCH_OTHERS = ['scene', 'script'];
/** The services that may carry out an action that leaves no state to judge it by. */
const SERVICES_OF_ACT = {
  press: ['press'],
  activate: ['turn_on'],
  run: ['turn_on'],
  next: ['media_next_track'],
  previous: ['media_previous_track'],
  unlatch: ['open'],
};
const RIGHTLY_UNCONFIRMED = [
  // It jams whenever it locks.
  'lock.poorly_installed_door lock: unknown',
];

const describeStep = (id, { action, value, settings }) => [id, action, value ?? JSON.stringify(settings)].filter((part) => part !== undefined).join(' ');

/** Resolves to the entity once it is in the step's starting state, and the hub has heard of that. */
async function prepare({ homeAssistant, hub }, device, { from = [] }) {
  const id = device.device_id;
  for (const { service, data } of from) await homeAssistant.callService(domainOf(id), service, { entity_id: id, ...data });
  let entity;
  await until(async () => {
    entity = await homeAssistant.state(id);
    if (isMoving(entity)) return true;
    const wanted = { turn_on: 'on', turn_off: 'off' }[from.at(-1)?.service];
    return (!wanted || heldBy(entity).status === wanted) && disagreements(await hub.status(id), entity, {}).length === 0;
  }, `the hub to agree with ${id}`);
  return entity;
}

const untilAtRest = (homeAssistant, id) =>
  until(async () => {
    const entity = await homeAssistant.state(id);
    if (!isMoving(entity)) return entity;
    await sleep(100);
  }, `${id} to come to rest`);

async function runStep(home, device, step) {
  const { homeAssistant, hub } = home;
  const { action, value, settings } = step;
  const id = device.device_id;
  const before = await prepare(home, device, step);
  const services = SERVICES_OF_ACT[action];
  const countActs = () => homeAssistant.calls(id).filter(({ service }) => services.includes(service)).length;
  const actsBefore = services && countActs();

  const result = await hub.call('control_device', { device_id: id, action, value, settings });
  const after = result.in_progress ? await untilAtRest(homeAssistant, id) : await homeAssistant.state(id);

  const faults = [];
  if (result.outcome === 'confirmed') {
    faults.push(...unmetGoals(goalsOf(step, before, device), after));
    if (isMoving(after)) faults.push(`it is still ${after.state}`);
    if (!result.in_progress) faults.push(...disagreements(result.state ?? {}, after, { ...device, ...device.properties }));
    if (services && countActs() !== actsBefore + 1) faults.push(`it was called ${countActs() - actsBefore} times`);
  }
  return { id, action, result, faults: faults.map((fault) => `${describeStep(id, step)}, from ${before.state}: ${fault}`), step: describeStep(id, step), from: before.state };
}

async function sweepEntity(home, entity) {
  const device = await home.hub.status(entity.entity_id);
  const plan = planFor(device, entity);
  assert.deepEqual(device.actions.filter((action) => !plan.some((step) => step.action === action)), [], `actions of ${entity.entity_id} with no step`);
  const runs = [];
  for (const step of plan) runs.push(await runStep(home, device, step));
  return runs;
}

async function sweep(home, entities) {
  const touchesOthers = (entity) => TOUCH_OTHERS.includes(domainOf(entity.entity_id));
  const runs = (await Promise.all(entities.filter((entity) => !touchesOthers(entity)).map((entity) => sweepEntity(home, entity)))).flat();
  for (const entity of entities.filter(touchesOthers)) runs.push(...(await sweepEntity(home, entity)));
  return runs;
}

function summaryOf(entities, runs) {
  const count = (fits) => runs.filter(({ result }) => fits(result)).length;
  return [
    `${entities.length} entities`,
    `${runs.length} commands`,
    `${count((result) => result.outcome === 'confirmed')} confirmed`,
    `${count((result) => result.evidence === 'gateway')} of them by gateway`,
    `${count((result) => result.in_progress)} in progress`,
    `${count((result) => result.outcome !== 'confirmed')} others`,
  ].join(', ');
}

// Most of the time goes on waiting for motors, so the two homes run side by side.
describe('the demo home', { concurrency: true }, () => {
  for (const [hubName, units] of Object.entries(UNITS_OF_HUB)) {
    test(`${hubName}, ${units}`, async (t) => {
      const homeAssistant = await startHomeAssistant(t, { demo: true, units });
      const hub = await connectHub(t, homeAssistant, { hub: hubName, entities: 'all', approve: true, timeoutMs: TIMEOUT_MS });
      const entities = (await homeAssistant.states()).filter(({ entity_id: id }) => DOMAINS.includes(domainOf(id)) && !ATTACHED.includes(id));

      await t.test('every entity of a listed domain is imported, and no other', async () => {
        assert.deepEqual(new Set(entities.map((entity) => domainOf(entity.entity_id))), new Set(DOMAINS));
        assert.deepEqual(await importedIds(hub), entities.map((entity) => entity.entity_id).sort());
      });

      const runs = await sweep({ homeAssistant, hub }, entities);
      t.diagnostic(summaryOf(entities, runs));

      await t.test('Home Assistant contradicts no confirmation, and no state', () => {
        assert.deepEqual(runs.flatMap((run) => run.faults), []);
      });

      await t.test('all is confirmed but what a device really fails to do', () => {
        const unconfirmed = runs.filter(({ result }) => result.outcome !== 'confirmed');
        const nameOf = ({ id, action, result }) => `${id} ${action}: ${result.outcome}`;
        const unexplained = unconfirmed.filter((run) => !RIGHTLY_UNCONFIRMED.includes(nameOf(run)));
        assert.deepEqual(unexplained.map(({ step, from, result }) => `${step}, from ${from}: ${result.outcome}, ${result.error}`), []);
        assert.deepEqual(new Set(unconfirmed.map(nameOf)), new Set(RIGHTLY_UNCONFIRMED));
      });
    });
  }
});
