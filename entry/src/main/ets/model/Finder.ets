import { DeviceCard } from 'harmony-mcp';
import { Outline } from './Views';

const AT_A_TIME = 30;

export interface GlanceButton {
  name: string;
  label: string;
  isChosen: boolean;
}

/** Which cards are on show. The library says what fits a search, a place or a glance. */
export class Finder {
  text: string = '';
  place: string = '';
  hasMore: boolean = false;
  private glance: string = '';
  private found?: Set<string> = undefined;
  /** A lamp that is switched off under "On now" stays, or the next would move under the finger. */
  private readonly fitted: Set<string> = new Set();
  private shown: DeviceCard[] = [];
  private most: number = AT_A_TIME;

  keepOnly(text: string, ids: string[]): void {
    this.text = text;
    this.found = text.trim() === '' ? undefined : new Set(ids);
    this.most = AT_A_TIME;
  }

  togglePlace(name: string): void {
    this.place = this.place === name ? '' : name;
    this.most = AT_A_TIME;
  }

  toggleGlance(name: string): void {
    this.glance = this.glance === name ? '' : name;
    this.fitted.clear();
    this.most = AT_A_TIME;
  }

  showMore(): void {
    this.most += AT_A_TIME;
  }

  shows(id: string): boolean {
    return this.shown.some((device) => device.device_id === id);
  }

  among(devices: DeviceCard[], outline: Outline): DeviceCard[] {
    const rooms = outline.places.find((place) => place.name === this.place)?.rooms;
    for (const device of devices.filter((it) => it.glances?.includes(this.glance))) {
      this.fitted.add(device.device_id);
    }
    const fitting = devices.filter((device) => (this.glance === '' || this.fitted.has(device.device_id)) &&
      (rooms?.includes(device.room ?? '') ?? true) && (this.found?.has(device.device_id) ?? true));
    this.hasMore = fitting.length > this.most;
    this.shown = fitting.slice(0, this.most);
    return this.shown;
  }

  glances(devices: DeviceCard[], outline: Outline): GlanceButton[] {
    return outline.glances.map((glance): GlanceButton => ({
      name: glance.name,
      label: `${glance.label} ${devices.filter((device) => device.glances?.includes(glance.name)).length}`,
      isChosen: glance.name === this.glance
    }));
  }
}
