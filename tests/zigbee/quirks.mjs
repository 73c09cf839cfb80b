// Finds the models whose converters do what their `exposes` do not show, by running those converters.
// `node tests/zigbee/quirks.mjs` writes the driver's table anew.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { CAN_BE_ASKED, allModels } from './catalogue.mjs';

const require = createRequire(import.meta.url);
const { Zcl } = require('zigbee-herdsman');
const { Endpoint } = require('zigbee-herdsman/dist/controller/model/endpoint.js');

export const TABLE = new URL('../../crates/drivers/src/zigbee/quirks.tsv', import.meta.url);

const ON_OFF = ['genOnOff', 'onOff'];
const COLOR_MODE = ['lightingColorCtrl', 'colorMode'];
const FAN_MODE = ['hvacFanCtrl', 'fanMode'];
/** The attribute that the driver reads, by type of output and property. */
const STANDARD_ATTRIBUTES = {
  switch: { state: ON_OFF },
  light: { state: ON_OFF, brightness: ['genLevelCtrl', 'currentLevel'], color_temp: ['lightingColorCtrl', 'colorTemperature'], color: COLOR_MODE },
  lock: { state: ['closuresDoorLock', 'lockState'] },
  cover: { position: ['closuresWindowCovering', 'currentPositionLiftPercentage'], tilt: ['closuresWindowCovering', 'currentPositionTiltPercentage'] },
  fan: { state: ON_OFF, fan_state: FAN_MODE, fan_mode: FAN_MODE },
  climate: {
    state: ON_OFF,
    fan_mode: FAN_MODE,
    system_mode: ['hvacThermostat', 'systemMode'],
    occupied_heating_setpoint: ['hvacThermostat', 'occupiedHeatingSetpoint'],
    occupied_cooling_setpoint: ['hvacThermostat', 'occupiedCoolingSetpoint'],
  },
};
const DIALS = ['position', 'tilt', 'current_heating_setpoint', 'occupied_heating_setpoint', 'occupied_cooling_setpoint'];
const A_VALUE = 21;

/** Runs a converter on an endpoint that only takes note. Gives nothing if the converter needs more than that. */
async function convert(definition, key, endpointName, value) {
  const converter = definition.toZigbee.find((it) => (!it.key || it.key.includes(key)) && (!it.endpoints || it.endpoints.includes(endpointName)));
  const seen = { reads: [], sent: 0, shown: {} };
  const send = async () => void seen.sent++;
  async function read(cluster, attributes) {
    seen.reads.push({ cluster, attributes });
    return {};
  }
  const device = { ieeeAddr: definition.model, manufacturerName: '', meta: {}, getEndpoint: () => endpoint };
  const own = { ID: 1, deviceIeeeAddress: device.ieeeAddr, getDevice: () => device, getClusterAttributeValue() {}, supportsInputCluster: (name) => name in Zcl.Clusters, read, write: send, command: send };
  const endpoint = Object.create(Endpoint.prototype, Object.getOwnPropertyDescriptors(own));
  device.endpoints = [endpoint];
  const publish = (state) => Object.assign(seen.shown, state);
  const meta = { device, mapped: definition, endpoint_name: endpointName, message: { [key]: value ?? '' }, options: {}, state: {}, publish };
  try {
    if (value === undefined) await converter.convertGet(endpoint, key, meta);
    else publish((await converter.convertSet(endpoint, key, value, meta))?.state);
    return seen;
  } catch {
    return undefined;
  }
}

function isReadOf([clusterName, attributeName], { cluster, attributes }) {
  const { ID, attributes: known } = Zcl.Clusters[clusterName];
  return [clusterName, ID].includes(cluster) && attributes.some((it) => [attributeName, known[attributeName].ID].includes(it));
}

async function quirkOf(definition, { type, endpoint }, { property, access }) {
  const key = endpoint ? property.replace(`_${endpoint}`, '') : property;
  if (access & CAN_BE_ASKED) {
    const standard = STANDARD_ATTRIBUTES[type][key];
    const seen = standard && (await convert(definition, key, endpoint));
    // Some lamps' converters fetch only the power or the colour, which says nothing of where the rest is kept.
    const usual = type === 'light' && key !== 'state' && key !== 'color' ? [standard, ON_OFF, COLOR_MODE] : [standard];
    return seen && !seen.reads.some((read) => usual.some((it) => isReadOf(it, read))) ? 'elsewhere' : undefined;
  }
  const seen = DIALS.includes(key) && (await convert(definition, key, endpoint, A_VALUE));
  return seen && seen.sent > 0 && Object.keys(seen.shown).length === 0 ? 'unhoped' : undefined;
}

export async function quirksTable() {
  const lines = new Set();
  for (const { definition, outputs } of allModels()) {
    // A white label that has a fingerprint is listed under its own name.
    const names = [definition, ...(definition.whiteLabel ?? []).filter((label) => label.fingerprint)].map(({ model }) => model);
    for (const { expose } of outputs) {
      for (const feature of expose.features) {
        const quirk = await quirkOf(definition, expose, feature);
        for (const name of quirk ? names : []) lines.add(`${quirk}\t${name}\t${feature.property}\n`);
      }
    }
  }
  return [...lines].sort().join('');
}

if (process.argv[1] === fileURLToPath(import.meta.url)) fs.writeFileSync(TABLE, await quirksTable());
