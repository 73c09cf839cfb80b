import { Model } from './Model';
import { Session } from './Session';
import { DeviceDetails, Plot, Timeline, Told } from './Views';

export interface DetailsView {
  /** Unset while no device is open. */
  details?: DeviceDetails;
  property: string;
  span: string;
  plot?: Plot;
  timeline: Timeline;
  saved?: Told;
  problem: string;
}

/** One device's past, its name and its room. */
export class DetailsModel extends Model<DetailsView> {
  /** What the fields hold. */
  name: string = '';
  room: string = '';
  private readonly session: Session;
  private readonly onToggle: () => void;
  private id: string = '';
  private details?: DeviceDetails = undefined;
  private property: string = '';
  private span: string = 'day';
  private plot?: Plot = undefined;
  private timeline: Timeline = { lines: [], next_cursor: null, note: '' };
  private saved?: Told = undefined;

  constructor(session: Session, onToggle: () => void) {
    super();
    this.session = session;
    this.onToggle = onToggle;
  }

  view(): DetailsView {
    return { details: this.details, property: this.property, span: this.span, plot: this.plot, timeline: this.timeline, saved: this.saved, problem: this.problem };
  }

  open(id: string, saved?: Told): Promise<void> {
    return this.attempt(async () => {
      const details = await this.session.view<DeviceDetails>({ 'view': 'device', 'device_id': id });
      this.timeline = await this.session.view<Timeline>({ 'view': 'timeline', 'device_id': id });
      this.id = id;
      this.details = details;
      this.name = details.name;
      this.room = details.room;
      this.saved = saved;
      this.plot = undefined;
      this.onToggle();
      if (details.plots.length > 0) {
        await this.draw(details.plots[0].property, this.span);
      }
    });
  }

  close(): void {
    this.details = undefined;
    this.onToggle();
  }

  draw(property: string, span: string): Promise<void> {
    this.property = property;
    this.span = span;
    return this.attempt(async () => {
      const plot = await this.session.view<Plot>({ 'view': 'plot', 'device_id': this.id, 'property': property, 'span': span });
      if (property === this.property && span === this.span) {
        this.plot = plot;
      }
    });
  }

  /** What is sent lies over the home file from then on, so only what has changed is. */
  async save(): Promise<void> {
    const args: Record<string, Object> = { 'device_id': this.id };
    if (this.name !== this.details?.name) {
      args['name'] = this.name;
    }
    if (this.room !== this.details?.room) {
      args[this.room === '' ? 'reset' : 'room'] = this.room === '' ? ['room'] : this.room;
    }
    if (Object.keys(args).length > 1) {
      await this.open(this.id, await this.session.call('update_device', args));
    }
  }
}
