import { JoinStatus, KnownBoard } from 'harmony-mcp';
import { Model } from './Model';
import { Session } from './Session';

/** A node is not told when its status changes. */
const REFRESH_MS = 500;

export interface JoiningView {
  /** On a hub. */
  boards: KnownBoard[];
  /** The code that was just made, which is shown once. */
  code: string;
  /** On a node that has a join code. */
  status?: JoinStatus;
  problem: string;
}

/** A hub's join codes, or what has become of a node's. */
export class JoiningModel extends Model<JoiningView> {
  private readonly session: Session;
  private boards: KnownBoard[] = [];
  private code: string = '';
  private status?: JoinStatus = undefined;
  private timer?: number = undefined;

  constructor(session: Session) {
    super();
    this.session = session;
  }

  view(): JoiningView {
    return { boards: this.boards, code: this.code, status: this.status, problem: this.problem };
  }

  watch(): void {
    this.stopWatching();
    this.refresh();
    this.timer = setInterval(() => this.refresh(), REFRESH_MS);
  }

  stopWatching(): void {
    clearInterval(this.timer);
    this.hideCode();
  }

  add(boardId: string): Promise<void> {
    return this.attempt(async () => {
      this.code = await this.session.bridge.addBoard(boardId.trim());
      await this.list();
    });
  }

  remove(boardId: string): Promise<void> {
    return this.attempt(async () => {
      await this.session.bridge.removeBoard(boardId);
      await this.list();
    });
  }

  hideCode(): void {
    this.code = '';
    this.publish();
  }

  /** It leaves the last action's problem on show. */
  private async refresh(): Promise<void> {
    await this.list().catch((error: Error) => this.problem = error.message);
    this.publish();
  }

  private async list(): Promise<void> {
    const hasCode = this.session.settings.current.joinCode !== undefined;
    this.boards = this.session.isHub ? await this.session.bridge.knownBoards() : [];
    this.status = hasCode ? await this.session.bridge.joinStatus() : undefined;
  }
}
