import { DeviceInfo, Range } from 'harmony-mcp';
import { Ending } from './Ending';

/** The actions that switch a device. The first pair that it has is used. */
const SWITCHES = [['unlock', 'lock'], ['open', 'close'], ['on', 'off']];
const NO_READINGS = ['device_id', 'device_name', 'device_type', 'room', 'online', 'virtual', 'conflict', 'age_ms', 'actions', 'ranges', 'units'];

export interface Dial {
  field: string;
  range: Range;
  /** Unset until the device has reported one. */
  value?: number;
}

export interface Reading {
  field: string;
  text: string;
}

/** One device, with the controls that it describes. */
export interface Card {
  id: string;
  name: string;
  room: string;
  /** `offline`, `is_on` and so on; empty for a sensor. */
  state: string;
  isVirtual: boolean;
  buttons: string[];
  dials: Dial[];
  modes: string[];
  mode?: string;
  readings: Reading[];
  last?: Ending;
}

export function cardOf(device: DeviceInfo, last?: Ending): Card {
  const fields = device as Object as Record<string, Object>;
  const buttons = SWITCHES.find((pair) => pair.every((action) => device.actions?.includes(action))) ?? [];
  const status = buttons[0] === 'open' ? (device.status === 'on' ? 'open' : 'closed') : device.status;
  const readings = buttons.length > 0 ? [] : Object.keys(fields).filter((field) => !NO_READINGS.includes(field));
  return {
    id: device.device_id,
    name: device.device_name,
    room: device.room ?? '',
    state: device.online ? (device.status ? `is_${status}` : '') : 'offline',
    isVirtual: device.virtual ?? false,
    buttons,
    dials: Object.keys(device.ranges!).map((field): Dial => ({ field, range: device.ranges![field], value: fields[field] as number })),
    modes: device.modes ?? [],
    mode: device.mode,
    readings: readings.map((field): Reading => ({ field, text: `${fields[field]} ${device.units?.[field] ?? ''}`.trim() })),
    last
  };
}
