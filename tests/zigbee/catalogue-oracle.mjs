// Every definition of zigbee-herdsman-converters as `bridge/devices` lists it, and what release 0.1 made of each.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

const require = createRequire(import.meta.url);
const { prepareDefinition } = require('zigbee-herdsman-converters');

const FOLDER = path.join(path.dirname(require.resolve('zigbee-herdsman-converters')), 'devices');
const FILES = fs.readdirSync(FOLDER).filter((file) => file.endsWith('.js') && file !== 'index.js').sort();
/** zigbee2mqtt adds it to every device. */
const LINK_QUALITY = { type: 'numeric', name: 'linkquality', property: 'linkquality', access: 1, category: 'diagnostic' };
const RELEASED_KINDS = { light: 'light', switch: 'switch', fan: 'fan', lock: 'lock', cover: 'curtain', climate: 'ac' };
const RELEASED_DIALS = /^(brightness|color_temp|mode|speed|position|(occupied|current)_(heat|cool)ing_setpoint)$/;
const NO_READINGS = ['action', 'click', 'elapsed', 'last_seen', 'linkquality', 'update_available'];
const RESULT_FIELDS = ['success', 'error', 'code', 'room', 'online', 'actions', 'ranges', 'modes', 'units'];

export const DEFINITIONS = FILES.flatMap((file) => require(path.join(FOLDER, file)).definitions).map((raw) => {
  const { model, description, exposes } = prepareDefinition(raw);
  const listed = typeof exposes === 'function' ? exposes({ isDummyDevice: true }, {}) : exposes;
  return { model, description, exposes: JSON.parse(JSON.stringify(listed)) };
});

export const isSettable = (expose) => Boolean(expose.access & 2);
export const isReading = (expose) => (expose.access & 3) === 1;
export const isOutput = (expose) => expose.type in RELEASED_KINDS;
export const settable = (output, name) => output.features.find((it) => it.name === name && isSettable(it));
export const definitionOf = (model) => DEFINITIONS.find((definition) => definition.model === model);

export function listEntry(name, definition, more) {
  const exposes = [...definition.exposes, LINK_QUALITY];
  return { friendly_name: name, ieee_address: `0x${name}`, type: 'Router', supported: true, definition: { ...definition, exposes }, ...more };
}

function wasDevice(expose) {
  if (!isOutput(expose) || expose.category) return false;
  const state = expose.type !== 'climate' && settable(expose, 'state');
  return state ? !state.property.includes('child_lock') : expose.features.some((it) => isSettable(it) && RELEASED_DIALS.test(it.name));
}

function wasReading(expose) {
  const isPlain = ['numeric', 'binary', 'enum'].includes(expose.type) && isReading(expose);
  return isPlain && (!expose.category || expose.name === 'battery') && !NO_READINGS.includes(expose.name) && !RESULT_FIELDS.includes(expose.property);
}

/** By id: the `kind` that the release gave, and the `output` or the `readings` that it meant. */
export function releasedDevices(name, { exposes }) {
  const outputs = exposes.filter(wasDevice);
  const idOf = (output) => (outputs.length === 1 ? name : `${name}/${output.endpoint ?? output.type}`);
  // Of two with one id, the later had it.
  const devices = new Map(outputs.map((output) => [idOf(output), { kind: RELEASED_KINDS[output.type], output }]));
  const readings = exposes.filter(wasReading).slice(0, 32);
  if (outputs.length === 0 && readings.length > 0) devices.set(name, { kind: 'sensor', readings });
  return devices;
}
