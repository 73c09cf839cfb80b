import { Model } from './Model';
import { Session } from './Session';
import { Timeline, Told } from './Views';

export interface ActivityView {
  timeline: Timeline;
  undone?: Told;
  problem: string;
}

/** What happened and who did it, newest first; and undo. */
export class ActivityModel extends Model<ActivityView> {
  private readonly session: Session;
  private timeline: Timeline = { lines: [], next_cursor: null, note: '' };
  private undone?: Told = undefined;

  constructor(session: Session) {
    super();
    this.session = session;
  }

  view(): ActivityView {
    return { timeline: this.timeline, undone: this.undone, problem: this.problem };
  }

  refresh(undone?: Told): Promise<void> {
    this.undone = undone;
    return this.attempt(async () => {
      this.timeline = await this.session.view<Timeline>({ 'view': 'timeline' });
    });
  }

  showEarlier(): Promise<void> {
    const shown = this.timeline;
    return this.attempt(async () => {
      const page = await this.session.view<Timeline>({ 'view': 'timeline', 'cursor': shown.next_cursor! });
      this.timeline = { lines: shown.lines.concat(page.lines), next_cursor: page.next_cursor, note: page.note };
    });
  }

  async undo(): Promise<void> {
    await this.refresh(await this.session.call('undo', {}));
  }
}
