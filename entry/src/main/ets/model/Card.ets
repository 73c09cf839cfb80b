import { ActionButton, DeviceCard, DeviceControl, DevicePanel, StateField } from 'harmony-mcp';
import { Told } from './Views';

export type FieldValue = string | number | boolean;

/** A control, and what its device last said. */
export interface Dial {
  control: DeviceControl;
  /** Unset until the device has reported one. */
  value?: FieldValue;
  text: string;
}

export interface Reading {
  label: string;
  text: string;
}

/** One device's state, laid over the panel that the library gave for it. */
export interface Card {
  id: string;
  name: string;
  room: string;
  isOnline: boolean;
  isVirtual: boolean;
  /** The word for its status, or else for its kind. */
  state: string;
  mode?: FieldValue;
  dials: Dial[];
  buttons: ActionButton[][];
  readings: Reading[];
  last?: Told;
}

/** A property may be named `constructor`, which every object inherits. */
function valueIn(device: DeviceCard, property: string): FieldValue | undefined {
  return Object.keys(device.state).includes(property) ? device.state[property] : undefined;
}

export function stillHolds(told: Told, device: DeviceCard): boolean {
  const values = told.holds_while;
  return values !== null && Object.keys(values).every((property) => (valueIn(device, property) ?? null) === values[property]);
}

function textOf(device: DeviceCard, field: StateField): string {
  const value = valueIn(device, field.property);
  if (value === undefined) {
    return '–';
  }
  return field.options.find((option) => option.value === value)?.label ?? (field.unit ? `${value} ${field.unit}` : `${value}`);
}

export function cardOf(device: DeviceCard, panel: DevicePanel, last?: Told): Card {
  return {
    id: device.device_id,
    name: device.device_name,
    room: device.room ?? '',
    isOnline: device.online,
    isVirtual: device.virtual,
    state: panel.status ?? panel.kind,
    mode: valueIn(device, 'mode'),
    dials: panel.controls.map((control): Dial => ({ control, value: valueIn(device, control.property), text: textOf(device, control) })),
    buttons: panel.buttons,
    readings: panel.readings.map((field): Reading => ({ label: field.label, text: textOf(device, field) })),
    last
  };
}
