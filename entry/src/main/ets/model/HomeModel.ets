import { DeviceInfo, ToolResult } from 'harmony-mcp';
import { Card, Dial, cardOf } from './Card';
import { Ending, endingOf } from './Ending';
import { Model } from './Model';
import { Session } from './Session';

const WAITING: Ending = { outcome: 'waiting', error: '' };

interface Devices {
  devices: DeviceInfo[];
}

interface SceneInfo {
  aliases?: string[];
}

/** A tap that has been sent. */
interface Tap {
  /** Later taps have higher numbers. */
  number: number;
  /** The same for two taps that ask for the same. */
  wish: string;
  isWaiting: boolean;
}

export interface SceneButton {
  name: string;
  label: string;
}

export interface HomeView {
  /** Devices with no room come last, under ''. */
  rooms: string[];
  cards: Card[];
  scenes: SceneButton[];
  lastScene?: Ending;
  problem: string;
}

/** A card shows only what its device reported, so the page never shows a wish as a fact. */
export class HomeModel extends Model<HomeView> {
  private readonly session: Session;
  private devices: DeviceInfo[] = [];
  private scenes: SceneButton[] = [];
  private readonly endings: Map<string, Ending> = new Map();
  /** The latest tap on each device. An earlier one that ends later must not speak for it. */
  private readonly deviceTaps: Map<string, Tap> = new Map();
  private sceneTap?: Tap = undefined;
  private tapCount: number = 0;
  private lastScene?: Ending = undefined;

  constructor(session: Session) {
    super();
    this.session = session;
  }

  view(): HomeView {
    const cards = this.devices.map((device) => cardOf(device, this.endings.get(device.device_id)));
    const rooms = Array.from(new Set(cards.map((card) => card.room))).sort((a, b) => Number(a === '') - Number(b === ''));
    return { rooms, cards, scenes: this.scenes, lastScene: this.lastScene, problem: this.problem };
  }

  deviceName(id: string): string {
    return this.devices.find((device) => device.device_id === id)?.device_name ?? id;
  }

  refresh(): Promise<void> {
    return this.attempt(async () => {
      this.devices = (await this.session.read<Devices>('harmony://devices/all')).devices;
      const scenes = await this.session.read<Record<string, SceneInfo>>('harmony://scenes/config');
      this.scenes = Object.keys(scenes).map((name): SceneButton => ({ name, label: [name].concat(scenes[name].aliases?.slice(0, 1) ?? []).join(' · ') }));
    });
  }

  async command(id: string, action: string, value?: number, mode?: string): Promise<void> {
    const args: Record<string, Object | undefined> = { 'device_id': id, 'action': action, 'value': value, 'mode': mode };
    const tap = this.tapUnlessRepeated(JSON.stringify(args), this.deviceTaps.get(id));
    if (!tap) {
      return;
    }
    this.deviceTaps.set(id, tap);
    this.endings.set(id, WAITING);
    this.publish();
    const result = await this.session.bridge.handleMCPCall('control_device', args);
    tap.isWaiting = false;
    this.showEnding(id, tap, result);
    await this.refresh();
  }

  /** A slider also reports a touch that did not move it, and in single precision, just off a step such as 0.1. */
  async set(id: string, dial: Dial, reported: number): Promise<void> {
    const value = Number(reported.toFixed(3));
    if (value !== Math.max(dial.value ?? dial.range.min, dial.range.min)) {
      await this.command(id, `set_${dial.field}`, value);
    }
  }

  async runScene(name: string): Promise<void> {
    const tap = this.tapUnlessRepeated(name, this.sceneTap);
    if (!tap) {
      return;
    }
    this.sceneTap = tap;
    this.lastScene = WAITING;
    this.publish();
    const args: Record<string, string> = { 'scene_name': name };
    const result = await this.session.bridge.handleMCPCall('activate_scene', args);
    tap.isWaiting = false;
    if (tap === this.sceneTap) {
      this.lastScene = endingOf(result);
    }
    for (const detail of result.details ?? []) {
      this.showEnding(detail.device_id!, tap, detail);
    }
    await this.refresh();
  }

  /** A repeat of a tap that still waits sends nothing, or each would put its own question. */
  private tapUnlessRepeated(wish: string, last?: Tap): Tap | undefined {
    if (last?.isWaiting && last.wish === wish) {
      return undefined;
    }
    return { number: ++this.tapCount, wish, isWaiting: true };
  }

  private showEnding(id: string, tap: Tap, result: ToolResult): void {
    if (tap.number >= (this.deviceTaps.get(id)?.number ?? 0)) {
      this.endings.set(id, endingOf(result));
    }
  }
}
