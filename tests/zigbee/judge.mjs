// What the radio's attributes amount to, worked out without the driver.
import { hasFeature } from './catalogue.mjs';

const MODES = { 1: 'auto', 3: 'cool', 4: 'heat', 5: 'emergency_heating', 6: 'precooling', 7: 'fan', 8: 'dry', 9: 'sleep' };
const FAN_MODES = ['off', 'low', 'medium', 'high', 'on', 'auto', 'smart'];
const PLACES = { position: ['lift', 'currentPositionLiftPercentage'], tilt: ['tilt', 'currentPositionTiltPercentage'] };
/** Of 255 in each channel: the driver's tolerance, and one for rounding. */
const COLOR_TOLERANCE = 11;

export const hexOf = (channels) => `#${channels.map((channel) => Math.round(channel).toString(16).padStart(2, '0')).join('')}`;
const channelsOf = (hex) => [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16));

/** As sRGB, at its brightest. */
function colorOf({ colorMode, currentX, currentY, currentHue, currentSaturation }) {
  if (colorMode === 0) {
    const channel = (offset) => {
      const sixths = (offset + (currentHue * 6) / 254) % 6;
      return 255 * (1 - (currentSaturation / 254) * Math.max(0, Math.min(sixths, 4 - sixths, 1)));
    };
    return hexOf([5, 3, 1].map(channel));
  }
  const x = currentX / 65536;
  const y = currentY / 65536;
  const z = 1 - x - y;
  const linear = [3.2406 * x - 1.5372 * y - 0.4986 * z, -0.9689 * x + 1.8758 * y + 0.0415 * z, 0.0557 * x - 0.204 * y + 1.057 * z];
  const encode = (light) => (light <= 0.0031308 ? 12.92 * Math.max(light, 0) : 1.055 * light ** (1 / 2.4) - 0.055);
  return hexOf(linear.map((light) => 255 * encode(light / Math.max(...linear))));
}

const placeOf = (model, raw) => (raw === undefined || model.definition.meta?.coverInverted ? raw : 100 - raw);

export function truthOf(model, { expose, endpoint }, attributes) {
  const { genOnOff, genLevelCtrl, lightingColorCtrl, closuresDoorLock, closuresWindowCovering, hvacThermostat, hvacFanCtrl } = attributes[endpoint];
  const status = genOnOff?.onOff ? 'on' : 'off';
  switch (expose.type) {
    case 'switch':
      return { status };
    case 'light': {
      const shown = lightingColorCtrl.colorMode === 2 ? { mired: lightingColorCtrl.colorTemperature } : { color: colorOf(lightingColorCtrl) };
      return { status, brightness: genOnOff.onOff ? Math.max(1, Math.round(genLevelCtrl.currentLevel / 2.54)) : 0, ...shown };
    }
    case 'lock':
      return { status: ['not_fully_locked', 'locked', 'unlocked'][closuresDoorLock.lockState] };
    case 'cover':
      return Object.fromEntries(Object.entries(PLACES).map(([field, [, name]]) => [field, placeOf(model, closuresWindowCovering[name])]));
    default: {
      const mode = MODES[hvacThermostat.systemMode];
      const cools = hasFeature(expose, 'occupied_cooling_setpoint') && (['cool', 'dry'].includes(mode) || !hasFeature(expose, 'occupied_heating_setpoint'));
      const temperature = (cools ? hvacThermostat.occupiedCoolingSetpoint : hvacThermostat.occupiedHeatingSetpoint) / 100;
      return { status: mode ? 'on' : 'off', mode, temperature, fan_mode: FAN_MODES[hvacFanCtrl?.fanMode] };
    }
  }
}

/** Where a cover's motors are heading, for those that are running. */
export function goalsOf(model, { endpoint }, moves) {
  const goals = {};
  for (const [field, [part, name]] of Object.entries(PLACES)) {
    const move = moves[`${endpoint}/${part}`];
    if (move) goals[field] = placeOf(model, move[name]);
  }
  return goals;
}

function isSame(field, truth, claim) {
  if (field !== 'color' || !truth) return truth === claim;
  return channelsOf(truth).every((channel, index) => Math.abs(channel - channelsOf(claim)[index]) <= COLOR_TOLERANCE);
}

export const agrees = (truth, claim) => Object.entries(claim).every(([field, value]) => isSame(field, truth[field], value));
