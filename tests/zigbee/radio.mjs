// Preloaded into zigbee2mqtt, in place of its radio. It keeps each device's Zigbee attributes, which
// are the truth that the tests judge by, and takes its orders from the test over IPC.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';

const require = createRequire(import.meta.url);
const { Zcl } = require('zigbee-herdsman');
const { Adapter } = require('zigbee-herdsman/dist/adapter/adapter.js');

const { GLOBAL, SPECIFIC } = Zcl.FrameType;
const { SUCCESS, FAILURE, UNSUPPORTED_ATTRIBUTE } = Zcl.Status;
const STEPS_OF_A_MOVE = 4;
const COLOR_MODE = { hs: 0, xy: 1, temperature: 2 };

/**
 * A device's `conduct`:
 *   commands    'lost', 'rejected', 'ignored' or 'jammed'; else it obeys
 *   lostReads   how many of the next reads are lost
 *   lostAfterMs how long the radio tries a frame that is lost
 *   delayMs     how long a command is on its way
 *   overtakes   later frames do not wait for a delayed one, although a real adapter makes them
 *   moveMs      how long a level, a colour or a position takes to change
 *   steps       how often its attribute changes on the way
 *   stallsAfter the step at which it gets stuck
 *   boltMs      how long a lock takes to open, during which it still says that it is locked
 *   levelError  what it adds to a level that it is given, and `miredError` to a colour temperature
 *   isQuiet     it does not report its changes
 *   isAsleep    every frame is lost
 */
const devices = new Map();
for (const device of JSON.parse(fs.readFileSync(`${process.env.ZIGBEE2MQTT_DATA}/radio.json`, 'utf8'))) {
  devices.set(device.ieeeAddr, { ...device, conduct: {}, frames: [], underWay: 0, queue: Promise.resolve(), moves: {} });
}
let radio;
let lastSequence = 0;

function emit(device, endpoint, frame) {
  const data = frame.toBuffer();
  const header = Zcl.Header.fromBuffer(data);
  const payload = { clusterID: frame.cluster.ID, address: device.nwkAddr, header, data, endpoint, linkquality: 120, groupID: 0, wasBroadcast: false, destinationEndpoint: 1 };
  radio.emit('zclPayload', payload);
  return payload;
}

function frameFromDevice(type, sequence, command, cluster, payload) {
  return Zcl.Frame.create(type, Zcl.Direction.SERVER_TO_CLIENT, true, undefined, sequence, command, cluster, payload, {});
}

const nextSequence = () => (lastSequence = (lastSequence + 1) % 256);

function report(device, endpoint, clusterName, values) {
  const cluster = Zcl.Clusters[clusterName];
  const records = Object.entries(values).map(([name, attrData]) => ({ attrId: cluster.attributes[name].ID, dataType: cluster.attributes[name].type, attrData }));
  emit(device, endpoint, frameFromDevice(GLOBAL, nextSequence(), 'report', cluster.ID, records));
}

function change(device, endpoint, cluster, values) {
  const attributes = device.attributes[endpoint]?.[cluster];
  if (!attributes || Object.entries(values).every(([name, value]) => attributes[name] === value)) return;
  Object.assign(attributes, values);
  device.firstReadAt = undefined;
  device.shownStillMs = 0;
  if (!device.conduct.isQuiet) setImmediate(report, device, endpoint, cluster, values);
}

/** Takes attributes to their goals in steps, unless a later command takes over the `part` that they belong to. */
async function move(device, endpoint, cluster, part, goals) {
  const start = { ...device.attributes[endpoint]?.[cluster] };
  if (Object.keys(goals).some((name) => start[name] === undefined)) return;
  const { moveMs, steps = STEPS_OF_A_MOVE, stallsAfter = steps } = device.conduct;
  const key = `${endpoint}/${part}`;
  delete device.moves[key];
  if (!moveMs) return change(device, endpoint, cluster, goals);
  device.moves[key] = goals;
  device.underWay++;
  for (let step = 1; step <= stallsAfter; step++) {
    await sleep(moveMs / steps);
    if (device.moves[key] !== goals) break;
    const between = ([name, goal]) => [name, Math.round(start[name] + ((goal - start[name]) * step) / steps)];
    change(device, endpoint, cluster, Object.fromEntries(Object.entries(goals).map(between)));
  }
  if (device.moves[key] === goals) delete device.moves[key];
  device.underWay--;
}

/** A lamp that is off passes over a colour. The attributes of the other modes keep their old values. */
function moveColor(device, endpoint, colorMode, goals) {
  if (device.attributes[endpoint].genOnOff?.onOff === 0) return undefined;
  change(device, endpoint, 'lightingColorCtrl', { colorMode });
  return move(device, endpoint, 'lightingColorCtrl', 'color', goals);
}

/** Changes attributes at the end of a motion that does not show before. */
async function changeAfter(delayMs, device, ...what) {
  device.underWay++;
  await sleep(delayMs);
  change(device, ...what);
  device.underWay--;
}

const attributeWithId = (cluster, id) => Object.entries(Zcl.Clusters[cluster.name]?.attributes ?? {}).find(([, it]) => it.ID === id && !it.manufacturerCode) ?? [];

function obey(device, endpoint, { cluster, command, payload }, isJammed) {
  const { boltMs, levelError = 0, miredError = 0 } = device.conduct;
  const set = (values) => change(device, endpoint, cluster.name, values);
  switch (`${cluster.name}.${command.name}`) {
    case 'genOnOff.on':
      return set({ onOff: 1 });
    case 'genOnOff.off':
      return set({ onOff: 0 });
    case 'genLevelCtrl.moveToLevelWithOnOff':
      // A lamp that fades out is on until the end. The time is in tenths of a second.
      if (payload.level === 0 && payload.transtime > 0) return changeAfter(payload.transtime * 100, device, endpoint, 'genOnOff', { onOff: 0 });
      change(device, endpoint, 'genOnOff', { onOff: payload.level > 0 ? 1 : 0 });
      return move(device, endpoint, cluster.name, 'level', { currentLevel: Math.max(payload.level, 1) + levelError });
    case 'genLevelCtrl.moveToLevel':
      return move(device, endpoint, cluster.name, 'level', { currentLevel: payload.level });
    case 'lightingColorCtrl.moveToColorTemp':
      return moveColor(device, endpoint, COLOR_MODE.temperature, { colorTemperature: payload.colortemp + miredError });
    case 'lightingColorCtrl.moveToColor':
      return moveColor(device, endpoint, COLOR_MODE.xy, { currentX: payload.colorx, currentY: payload.colory });
    case 'lightingColorCtrl.moveToHueAndSaturation':
      return moveColor(device, endpoint, COLOR_MODE.hs, { currentHue: payload.hue, currentSaturation: payload.saturation });
    case 'lightingColorCtrl.enhancedMoveToHueAndSaturation': {
      const currentHue = Math.round((payload.enhancehue * 254) / 65535);
      return moveColor(device, endpoint, COLOR_MODE.hs, { enhancedCurrentHue: payload.enhancehue, currentHue, currentSaturation: payload.saturation });
    }
    case 'closuresWindowCovering.upOpen':
    case 'closuresWindowCovering.downClose':
      return move(device, endpoint, cluster.name, 'lift', { currentPositionLiftPercentage: command.name === 'upOpen' ? 0 : 100 });
    case 'closuresWindowCovering.goToTiltPercentage':
      return move(device, endpoint, cluster.name, 'tilt', { currentPositionTiltPercentage: payload.percentagetiltvalue });
    case 'closuresWindowCovering.stop':
      delete device.moves[`${endpoint}/lift`];
      delete device.moves[`${endpoint}/tilt`];
      return;
    case 'ssIasWd.startWarning':
      device.warning = payload;
      return;
    case 'closuresWindowCovering.goToLiftPercentage':
      return move(device, endpoint, cluster.name, 'lift', { currentPositionLiftPercentage: payload.percentageliftvalue });
    case 'closuresDoorLock.lockDoor':
      return set({ lockState: isJammed ? 0 : 1 });
    case 'closuresDoorLock.unlockDoor':
      if (boltMs) return changeAfter(boltMs, device, endpoint, cluster.name, { lockState: 2 });
      return set({ lockState: isJammed ? 0 : 2 });
    case 'manuSpecificLumi.write':
      for (const { attrId, attrData } of payload) device.attributes[endpoint].manuSpecificLumi[attrId] = attrData;
      return;
    case 'hvacThermostat.write':
    case 'hvacFanCtrl.write':
      for (const { attrId, attrData } of payload) {
        const [name] = attributeWithId(cluster, attrId);
        if (name) set({ [name]: attrData });
      }
      return;
    case 'manuSpecificTuya.dataRequest':
      for (const { dp, data } of payload.dpValues) device.dataPoints[dp] = [...data];
      if (!device.conduct.isQuiet) setImmediate(reportDataPoints, device, payload.dpValues);
  }
}

function reportDataPoints(device, dpValues) {
  const values = dpValues.map((value) => ({ ...value, data: Buffer.from(value.data) }));
  emit(device, 1, frameFromDevice(SPECIFIC, nextSequence(), 'dataReport', 'manuSpecificTuya', { seq: nextSequence(), dpValues: values }));
}

function answer(device, endpoint, { header, cluster, command, payload }, status) {
  const reply = (name, content) => emit(device, endpoint, frameFromDevice(GLOBAL, header.transactionSequenceNumber, name, cluster.ID, content));
  if (cluster.name === 'genGroups' && command.name === 'add') {
    return emit(device, endpoint, frameFromDevice(SPECIFIC, header.transactionSequenceNumber, 'addRsp', cluster.ID, { status, groupid: payload.groupid }));
  }
  if (header.isGlobal && command.name === 'write') return reply('writeRsp', payload.map(({ attrId }) => ({ status, attrId })));
  if (!header.isGlobal || command.name !== 'read') return reply('defaultRsp', { cmdId: command.ID, statusCode: status });
  if (cluster.name === 'closuresWindowCovering') {
    device.firstReadAt ??= performance.now();
    device.shownStillMs = performance.now() - device.firstReadAt;
  }
  const records = payload.map(({ attrId }) => {
    // Aqara's own attributes are kept by number.
    const own = device.attributes[endpoint]?.[cluster.name]?.[attrId];
    if (own !== undefined) return { attrId, status: SUCCESS, dataType: Zcl.DataType.UINT8, attrData: own };
    const [name, attribute] = attributeWithId(cluster, attrId);
    const attrData = device.attributes[endpoint]?.[cluster.name]?.[name];
    return attrData === undefined ? { attrId, status: UNSUPPORTED_ATTRIBUTE } : { attrId, status: SUCCESS, dataType: attribute.type, attrData };
  });
  return reply('readRsp', records);
}

async function deliver(device, endpoint, frame, conduct) {
  const isRead = frame.header.isGlobal && frame.command.name === 'read';
  // Nothing crosses the air within one turn of the event loop.
  await sleep(isRead ? 1 : (conduct.delayMs ?? 1));
  const isLost = isRead ? conduct.lostReads-- > 0 : conduct.commands === 'lost';
  if (isLost || conduct.isAsleep) {
    await sleep(conduct.lostAfterMs ?? 0);
    throw new Error('no acknowledgement');
  }
  const isRejected = !isRead && conduct.commands === 'rejected';
  if (!isRead && !isRejected && conduct.commands !== 'ignored') obey(device, endpoint, frame, conduct.commands === 'jammed');
  return answer(device, endpoint, frame, isRejected ? FAILURE : SUCCESS);
}

class Radio extends Adapter {
  start = async () => 'resumed';
  stop = async () => {};
  supportsBackup = async () => false;
  getCoordinatorIEEE = async () => '0x00124b0000000000';
  getCoordinatorVersion = async () => ({ type: 'test', meta: {} });
  getNetworkParameters = async () => ({ panID: 0x1a62, extendedPanID: '0xdddddddddddddddd', channel: 11, nwkUpdateID: 0 });
  permitJoin = async () => {};
  sendZdo = async () => [0, {}];
  sendZclFrameToGroup = async () => {};
  sendZclFrameToAll = async () => {};

  async sendZclFrameToEndpoint(ieeeAddr, _networkAddress, endpoint, frame) {
    const device = devices.get(ieeeAddr);
    if (frame.header.frameControl.direction === Zcl.Direction.SERVER_TO_CLIENT || frame.command.name === 'defaultRsp') return undefined;
    const { conduct } = device;
    device.frames.push(`${frame.cluster.name}.${frame.command.name}`);
    device.underWay++;
    const delivery = device.queue.then(() => deliver(device, endpoint, frame, conduct));
    if (!conduct.overtakes) device.queue = delivery.catch(() => {});
    return delivery.finally(() => device.underWay--);
  }
}

Adapter.create = async (...settings) => (radio = new Radio(...settings));

const ORDERS = {
  /** `shownStillMs` is the time from a cover's first answer at its present place to its last. */
  look: ({ attributes, dataPoints, frames, underWay, moves, warning, shownStillMs }) => ({ attributes, dataPoints, frames, underWay, moves, warning, shownStillMs }),
  behave(device, conduct) {
    device.conduct = conduct;
    device.frames = [];
    return ORDERS.look(device);
  },
  /** Changes attributes behind zigbee2mqtt's back. */
  tamper: (device, cluster, values, endpoint = 1) => Object.assign(device.attributes[endpoint][cluster], values),
  report(device, cluster, values, endpoint = 1) {
    Object.assign(device.attributes[endpoint]?.[cluster] ?? {}, values);
    report(device, endpoint, cluster, values);
  },
  reportDataPoints,
  /** Sends commands as a remote does. One that is `'again'` repeats the last frame, as after a lost acknowledgement. */
  press(device, cluster, commands, endpoint = 1) {
    let frame;
    for (const command of commands) {
      if (command !== 'again') {
        device.sequence = ((device.sequence ?? 0) + 1) % 256;
        frame = Zcl.Frame.create(SPECIFIC, Zcl.Direction.CLIENT_TO_SERVER, true, undefined, device.sequence, command, cluster, {}, {});
      }
      emit(device, endpoint, frame);
    }
  },
};

process.on('message', ({ id, order, ieeeAddr, args }) => process.send({ id, result: ORDERS[order](devices.get(ieeeAddr), ...args) }));
process.on('disconnect', () => process.exit());
