import { Model } from './Model';
import { Session } from './Session';
import { RoutineLine, Told } from './Views';

export interface RoutinesView {
  routines: RoutineLine[];
  /** The routine whose Delete has been tapped once. */
  doomed: string;
  last?: Told;
  problem: string;
}

/** The routines, to pause and delete. */
export class RoutinesModel extends Model<RoutinesView> {
  private readonly session: Session;
  private routines: RoutineLine[] = [];
  private doomed: string = '';
  private last?: Told = undefined;

  constructor(session: Session) {
    super();
    this.session = session;
  }

  view(): RoutinesView {
    return { routines: this.routines, doomed: this.doomed, last: this.last, problem: this.problem };
  }

  refresh(last?: Told): Promise<void> {
    this.last = last;
    this.doomed = '';
    return this.attempt(async () => {
      this.routines = await this.session.view<RoutineLine[]>({ 'view': 'routines' });
    });
  }

  async pause(id: string, isPaused: boolean): Promise<void> {
    await this.refresh(await this.session.call('pause_routine', { 'routine': id, 'paused': isPaused }));
  }

  /** It cannot be undone, so it acts on the second tap. */
  async delete(id: string): Promise<void> {
    if (this.doomed === id) {
      return this.refresh(await this.session.call('delete_routine', { 'routine': id }));
    }
    this.doomed = id;
    this.publish();
  }
}
