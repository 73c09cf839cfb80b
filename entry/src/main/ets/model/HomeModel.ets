import { Cards, DeviceCard, DeviceControl, ToolResult } from 'harmony-mcp';
import { Card, Dial, FieldValue, cardOf, stillHolds } from './Card';
import { Finder, GlanceButton } from './Finder';
import { Model } from './Model';
import { Session } from './Session';
import { Outline, SceneButton, Told } from './Views';

/** A scene's outcome has no card whose change would end it. */
const OUTCOME_LASTS_MS = 60000;

/** A tap that has been sent. */
interface Tap {
  /** Later taps have higher numbers. */
  number: number;
  /** The same for two taps that ask for the same. */
  wish: string;
  isWaiting: boolean;
}

export interface HomeView {
  /** Devices with no room come last, under ''. */
  rooms: string[];
  cards: Card[];
  scenes: SceneButton[];
  glances: GlanceButton[];
  /** The zones and rooms, and which of them is chosen. */
  places: string[];
  place: string;
  hasMore: boolean;
  whyEmpty: string;
  lastScene?: Told;
  problem: string;
}

function draftKey(id: string, dial: Dial): string {
  return `${id}\n${dial.control.property}`;
}

/** A card shows only what its device reported, so the page never shows a wish as a fact. */
export class HomeModel extends Model<HomeView> {
  readonly finder: Finder = new Finder();
  private readonly session: Session;
  private outline: Outline = { glances: [], places: [], why_empty: '' };
  private searches: number = 0;
  private home: Cards = { devices: [], panels: [] };
  /** What has been typed and not sent. It is kept here because a card is drawn anew at each change. */
  private readonly drafts: Map<string, string> = new Map();
  private scenes: SceneButton[] = [];
  private readonly endings: Map<string, Told> = new Map();
  /** The latest tap on each device. An earlier one that ends later must not speak for it. */
  private readonly deviceTaps: Map<string, Tap> = new Map();
  private sceneTap?: Tap = undefined;
  private tapCount: number = 0;
  private lastScene?: Told = undefined;
  private lastSceneAt: number = 0;

  constructor(session: Session) {
    super();
    this.session = session;
  }

  view(): HomeView {
    const shown = this.finder.among(this.home.devices, this.outline);
    const cards = shown.map((device) => cardOf(device, this.home.panels[device.panel], this.endings.get(device.device_id)));
    return {
      rooms: Array.from(new Set(cards.map((card) => card.room))),
      cards,
      scenes: this.scenes,
      glances: this.finder.glances(this.home.devices, this.outline),
      places: this.outline.places.map((place) => place.name),
      place: this.finder.place,
      hasMore: this.finder.hasMore,
      whyEmpty: this.outline.why_empty || this.session.say('no_match'),
      lastScene: Date.now() < this.lastSceneAt + OUTCOME_LASTS_MS ? this.lastScene : undefined,
      problem: this.problem
    };
  }

  narrow(change: (finder: Finder) => void): void {
    change(this.finder);
    this.publish();
  }

  search(text: string): Promise<void> {
    const turn = ++this.searches;
    return this.attempt(async () => {
      const ids = await this.session.view<string[]>({ 'view': 'search', 'text': text });
      if (turn === this.searches) {
        this.finder.keepOnly(text, ids);
      }
    });
  }

  /** Of the chosen place, or else of the whole home. */
  async saveScene(name: string): Promise<void> {
    const args: Record<string, Object> = { 'scene_name': name };
    if (this.finder.place !== '') {
      args['room'] = this.finder.place;
    }
    this.showLast(await this.session.call('capture_scene', args));
    await this.refresh();
  }

  deviceName(id: string): string {
    return this.home.devices.find((device) => device.device_id === id)?.device_name ?? id;
  }

  refresh(): Promise<void> {
    return this.attempt(async () => {
      this.home = await this.session.bridge.readCards(this.session.language);
      this.outline = await this.session.view<Outline>({ 'view': 'outline' });
      this.scenes = await this.session.view<SceneButton[]>({ 'view': 'scenes' });
      for (const device of this.home.devices.filter((it) => this.isEndingOutdated(it))) {
        this.endings.delete(device.device_id);
      }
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
    this.showLast(this.session.waiting());
    this.publish();
    const args: Record<string, string> = { 'scene_name': name };
    const result = await this.session.bridge.handleMCPCall('activate_scene', args);
    tap.isWaiting = false;
    const told = await this.session.tell('activate_scene', result);
    if (tap === this.sceneTap) {
      this.showLast(told);
    }
    for (const detail of (result.details ?? []).filter((step) => this.finder.shows(step.device_id!))) {
      await this.showEnding(detail.device_id!, tap, detail);
    }
    await this.refresh();
  }

  private async send(id: string, args: Record<string, Object>): Promise<void> {
    const tap = this.tapUnlessRepeated(JSON.stringify(args), this.deviceTaps.get(id));
    if (!tap) {
      return;
    }
    this.deviceTaps.set(id, tap);
    this.endings.set(id, this.session.waiting());
    this.publish();
    const result = await this.session.bridge.handleMCPCall('control_device', args);
    tap.isWaiting = false;
    await this.showEnding(id, tap, result);
    await this.refresh();
  }

  /** A repeat of a tap that still waits sends nothing, or each would put its own question. */
  private tapUnlessRepeated(wish: string, last?: Tap): Tap | undefined {
    if (last?.isWaiting && last.wish === wish) {
      return undefined;
    }
    return { number: ++this.tapCount, wish, isWaiting: true };
  }

  private async showEnding(id: string, tap: Tap, result: ToolResult): Promise<void> {
    const told = await this.session.tell('control_device', result);
    if (told && tap.number >= (this.deviceTaps.get(id)?.number ?? 0)) {
      this.endings.set(id, told);
    }
  }

  private isEndingOutdated(device: DeviceCard): boolean {
    const told = this.endings.get(device.device_id);
    return told !== undefined && device.online && this.home.at! > told.at && !stillHolds(told, device);
  }

  private showLast(told?: Told): void {
    this.lastScene = told;
    this.lastSceneAt = Date.now();
  }
}
