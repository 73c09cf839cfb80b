// What `readView` gives. Every word in them is ready to show.
import { DeviceState } from 'harmony-mcp';

/** How a call ended. */
export interface Told {
  outcome: string;
  word: string;
  sentence: string;
  /** The hub's clock. Only a later card can make it out of date. */
  at: number;
  /** It is out of date once its device is online without these values; with none, once it is online. */
  holds_while: DeviceState | null;
}

export interface Glance {
  name: string;
  label: string;
}

export interface Place {
  name: string;
  is_zone: boolean;
  rooms: string[];
}

export interface Outline {
  glances: Glance[];
  places: Place[];
  why_empty: string;
}

export interface SceneButton {
  name: string;
  label: string;
}

export interface TimelineLine {
  day: string;
  clock: string;
  text: string;
  who: string;
  told: Told | null;
}

export interface Timeline {
  lines: TimelineLine[];
  next_cursor: string | null;
  note: string;
}

export interface Plotted {
  property: string;
  label: string;
}

export interface DeviceDetails {
  name: string;
  room: string;
  plots: Plotted[];
}

export interface Plot {
  width: number;
  height: number;
  lines: number[][][];
  gaps: number[][];
  start: string;
  end: string;
  sentences: string[];
}

export interface RoutineLine {
  routine_id: string;
  name: string;
  summary: string;
  facts: string[];
  trouble: string;
  is_paused: boolean;
  may_pause: boolean;
  may_delete: boolean;
}

export interface BoardLine {
  name: string;
  online: boolean;
  facts: string;
  reason: string;
  conflicts: string[];
  trouble: string | null;
}
