// Real device models, from the catalogue that comes with zigbee2mqtt, as its database and the radio hold them.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

const require = createRequire(import.meta.url);
const { Zcl } = require('zigbee-herdsman');
const { fromZigbee, prepareDefinition, toZigbee } = require('zigbee-herdsman-converters');

const FOLDER = path.join(path.dirname(require.resolve('zigbee-herdsman-converters')), 'devices');
const FILES = fs.readdirSync(FOLDER).filter((file) => file.endsWith('.js') && file !== 'index.js').sort();
const DEFINITIONS = FILES.flatMap((file) => require(path.join(FOLDER, file)).definitions);
export const CAN_BE_ASKED = 4;
/** Aqara's own, which only its converters define. */
const LUMI_CLUSTER = 0xfcc0;

/** The clusters and first attributes of each type of output. */
const CLUSTERS = {
  switch: { genOnOff: { onOff: 0, startUpOnOff: 0 } },
  light: { genOnOff: { onOff: 0, startUpOnOff: 0 }, genLevelCtrl: { currentLevel: 254 }, lightingColorCtrl: { colorMode: 2, colorTemperature: 370, currentX: 24939, currentY: 24701 } },
  lock: { closuresDoorLock: { lockState: 1 } },
  cover: { closuresWindowCovering: { currentPositionLiftPercentage: 100 } },
  climate: { hvacThermostat: { systemMode: 0, occupiedHeatingSetpoint: 2000, occupiedCoolingSetpoint: 2600, localTemp: 1900 } },
  fan: { hvacFanCtrl: { fanMode: 0 } },
};

/** What only an output with this feature has. */
const CLUSTERS_OF_FEATURE = {
  color_hs: { lightingColorCtrl: { currentHue: 0, enhancedCurrentHue: 0, currentSaturation: 0 } },
  tilt: { closuresWindowCovering: { currentPositionTiltPercentage: 100 } },
  fan_mode: { hvacFanCtrl: { fanMode: 5 } },
};

/** The library's own converters for the standard clusters, by the feature that they set. */
const STANDARD = {
  state: [toZigbee.on_off, toZigbee.light_onoff_brightness, toZigbee.lock],
  brightness: [toZigbee.light_onoff_brightness],
  color_temp: [toZigbee.light_colortemp, toZigbee.light_color_colortemp],
  color: [toZigbee.light_color, toZigbee.light_color_colortemp],
  position: [toZigbee.cover_position_tilt],
  tilt: [toZigbee.cover_position_tilt],
  fan_mode: [toZigbee.fan_mode],
  system_mode: [toZigbee.thermostat_system_mode],
  occupied_heating_setpoint: [toZigbee.thermostat_occupied_heating_setpoint],
  occupied_cooling_setpoint: [toZigbee.thermostat_occupied_cooling_setpoint],
};

function describe(raw, whiteLabel) {
  const definition = prepareDefinition(raw);
  const exposes = typeof definition.exposes === 'function' ? definition.exposes({ isDummyDevice: true }, {}) : definition.exposes;
  const endpointIds = definition.endpoint?.({ endpoints: [], getEndpoint: () => undefined }) ?? {};
  const outputs = exposes.filter((expose) => expose.type in CLUSTERS && !expose.category);
  const fingerprint = whiteLabel?.fingerprint?.[0] ?? (raw.zigbeeModel ? undefined : raw.fingerprint?.[0]);
  return {
    model: raw.model,
    definition,
    modelId: fingerprint?.modelID ?? raw.zigbeeModel?.[0],
    manufName: fingerprint?.manufacturerName ?? 'a maker',
    defaultEndpoint: endpointIds.default,
    outputs: outputs.map((expose) => ({ expose, endpoint: endpointIds[expose.endpoint ?? 'default'] ?? (Number(expose.endpoint) || 1) })),
  };
}

export const allModels = () => DEFINITIONS.map((raw) => describe(raw));

export function modelNamed(name) {
  for (const raw of DEFINITIONS) {
    const whiteLabel = raw.whiteLabel?.find((label) => label.model === name);
    if (raw.model === name || whiteLabel) return describe(raw, whiteLabel);
  }
  throw new Error(`the catalogue has no ${name}`);
}

function isStandard({ definition, outputs }) {
  const usesStandardConverter = ({ name, access }) => {
    const converter = definition.toZigbee.find(({ key }) => !key || key.includes(name));
    return access & CAN_BE_ASKED && STANDARD[name].some(({ convertSet }) => convertSet === converter?.convertSet);
  };
  const isStandardOutput = ({ expose }) => {
    const named = expose.features.map((feature) => ({ ...feature, name: feature.name.replace(/^color_(xy|hs)$/, 'color') }));
    const features = named.filter(({ name }) => name in STANDARD && !(expose.type === 'cover' && name === 'state'));
    const isOwnProperty = ({ name, property }) => property === (expose.endpoint ? `${name}_${expose.endpoint}` : name);
    return expose.type !== 'fan' && features.length > 0 && features.every((it) => isOwnProperty(it) && usesStandardConverter(it));
  };
  const endpoints = new Set(outputs.map(({ endpoint }) => endpoint));
  // What is worked out from a real device's endpoints, or switched apart from its output, the radio does not model.
  if (typeof definition.exposes === 'function' || definition.exposes.some(({ name }) => name === 'state')) return false;
  return outputs.length > 0 && endpoints.size === outputs.length && outputs.every(isStandardOutput);
}

export const hasFeature = ({ features }, name) => features.some((feature) => feature.name === name);

/** Whether zigbee2mqtt stops this cover with the standard command. */
export const hasStandardStop = ({ definition }) => definition.toZigbee.find(({ key }) => !key || key.includes('state'))?.convertSet === toZigbee.cover_state.convertSet;

function isStandardRemote({ definition, outputs }) {
  if (outputs.length > 0 || typeof definition.exposes === 'function' || definition.meta?.multiEndpoint || definition.meta?.publishDuplicateTransaction) return false;
  const actions = definition.exposes.find(({ name }) => name === 'action')?.values ?? [];
  const hasOnly = (converter) => {
    const taking = definition.fromZigbee.filter(({ cluster, type }) => cluster === 'genOnOff' && [type].flat().includes(converter.type));
    return taking.length === 1 && taking[0].convert === converter.convert;
  };
  return actions.includes('on') && actions.includes('off') && hasOnly(fromZigbee.command_on) && hasOnly(fromZigbee.command_off);
}

/** Every model that is known by its name alone, and that zigbee2mqtt sets, reads or hears through the standard clusters. */
export function standardModels() {
  const claims = Object.groupBy(DEFINITIONS.flatMap((raw) => [...(raw.zigbeeModel ?? []), ...(raw.fingerprint ?? []).map((it) => it.modelID)]), String);
  const named = DEFINITIONS.filter((raw) => raw.zigbeeModel && claims[raw.zigbeeModel[0]].length === 1);
  return named.map((raw) => describe(raw)).filter((model) => isStandard(model) || isStandardRemote(model));
}

/** A line of zigbee2mqtt's database, with what the radio keeps beside it. */
export function deviceRecord(model, index, { isSleepy = false, clusters = {} } = {}) {
  const isTuya = model.modelId === 'TS0601';
  const attributes = {};
  for (const { expose, endpoint } of model.outputs) {
    attributes[endpoint] = { ...attributes[endpoint], ...structuredClone(isTuya ? { manuSpecificTuya: {} } : CLUSTERS[expose.type]) };
    for (const { name } of isTuya ? [] : expose.features) {
      for (const [cluster, values] of Object.entries(CLUSTERS_OF_FEATURE[name] ?? {})) attributes[endpoint][cluster] = { ...attributes[endpoint][cluster], ...values };
    }
    if (expose.type === 'light' && !isTuya && !hasFeature(expose, 'color_temp')) attributes[endpoint].lightingColorCtrl.colorMode = hasFeature(expose, 'color_xy') ? 1 : 0;
  }
  if (Object.keys(clusters).length > 0 || model.outputs.length === 0) attributes[1] = { ...attributes[1], ...clusters };
  if (model.defaultEndpoint) attributes[model.defaultEndpoint] ??= {};
  Object.values(attributes)[0].genBasic = { zclVersion: 8 };
  const endpoints = {};
  for (const [id, own] of Object.entries(attributes)) {
    const inClusterList = Object.keys(own).map((name) => (name === 'manuSpecificLumi' ? LUMI_CLUSTER : Zcl.Clusters[name].ID));
    endpoints[id] = { profId: 260, epId: Number(id), devId: 0, inClusterList, outClusterList: [], clusters: {}, binds: [], configuredReportings: [], meta: {} };
  }
  return {
    id: index + 2,
    type: isSleepy ? 'EndDevice' : 'Router',
    powerSource: isSleepy ? 'Battery' : 'Mains (single phase)',
    checkinInterval: isSleepy ? 3600 : undefined,
    ieeeAddr: `0x${(0xa000 + index).toString(16).padStart(16, '0')}`,
    nwkAddr: 100 + index,
    manufName: model.manufName,
    modelId: model.modelId,
    epList: Object.keys(endpoints).map(Number),
    endpoints,
    lastSeen: Date.now(),
    interviewState: 'SUCCESSFUL',
    meta: { configured: model.definition.version },
    attributes,
    dataPoints: {},
  };
}
