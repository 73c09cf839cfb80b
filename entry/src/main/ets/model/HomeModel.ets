import { Cards, DeviceControl, ToolResult } from 'harmony-mcp';
import { Card, Dial, FieldValue, cardOf } from './Card';
import { Ending, endingOf } from './Ending';
import { Model } from './Model';
import { Session } from './Session';

const WAITING: Ending = { outcome: 'waiting', error: '' };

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

function draftKey(id: string, dial: Dial): string {
  return `${id}\n${dial.control.property}`;
}

/** A card shows only what its device reported, so the page never shows a wish as a fact. */
export class HomeModel extends Model<HomeView> {
  private readonly session: Session;
  private home: Cards = { devices: [], panels: [] };
  /** What has been typed and not sent. It is kept here because a card is drawn anew at each change. */
  private readonly drafts: Map<string, string> = new Map();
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
    const cards = this.home.devices.map((device) => cardOf(device, this.home.panels[device.panel], this.endings.get(device.device_id)));
    const rooms = Array.from(new Set(cards.map((card) => card.room))).sort((a, b) => Number(a === '') - Number(b === ''));
    return { rooms, cards, scenes: this.scenes, lastScene: this.lastScene, problem: this.problem };
  }

  deviceName(id: string): string {
    return this.home.devices.find((device) => device.device_id === id)?.device_name ?? id;
  }

  refresh(): Promise<void> {
    return this.attempt(async () => {
      this.home = await this.session.bridge.readCards(this.session.language);
      const scenes = await this.session.read<Record<string, SceneInfo>>('harmony://scenes/config');
      this.scenes = Object.keys(scenes).map((name): SceneButton => ({ name, label: [name].concat(scenes[name].aliases?.slice(0, 1) ?? []).join(' · ') }));
    });
  }

  command(id: string, action: string): Promise<void> {
    return this.send(id, { 'device_id': id, 'action': action });
  }

  choose(id: string, control: DeviceControl, value: FieldValue): Promise<void> {
    const args: Record<string, Object> = { 'device_id': id, 'action': control.action };
    args[control.argument] = value;
    return this.send(id, args);
  }

  /** A slider also reports a touch that did not move it, and in single precision, just off a step such as 0.1. */
  async slide(id: string, dial: Dial, reported: number): Promise<void> {
    const value = Number(reported.toFixed(3));
    const min = dial.control.range!.min;
    if (value !== Math.max(Number(dial.value ?? min), min)) {
      await this.choose(id, dial.control, value);
    }
  }

  draft(id: string, dial: Dial): string {
    return this.drafts.get(draftKey(id, dial)) ?? `${dial.value ?? ''}`;
  }

  /** A field also reports the text that it was given, which is no edit. */
  edit(id: string, dial: Dial, text: string): void {
    if (text !== this.draft(id, dial)) {
      this.drafts.set(draftKey(id, dial), text);
    }
  }

  /** Sends nothing unless the field has been edited. The library reads a number from the text. */
  async sendDraft(id: string, dial: Dial): Promise<void> {
    const text = this.drafts.get(draftKey(id, dial));
    this.drafts.delete(draftKey(id, dial));
    if (text !== undefined) {
      await this.choose(id, dial.control, text);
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

  private async send(id: string, args: Record<string, Object>): Promise<void> {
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
