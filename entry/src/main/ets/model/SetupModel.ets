import { listBoards } from 'harmony-mcp';
import { PickedFile, pickFile } from '../platform/Files';
import { Model } from './Model';
import { Session } from './Session';
import { HOME_NAME, Part } from './Settings';

export interface SetupView {
  part: Part;
  boardId: string;
  joinCode: string;
  /** Empty while there is no home file. */
  homeName: string;
  boardsInHome: string[];
  /** The home file lists boards, and none has this name: this board would host nothing. */
  isStranger: boolean;
  mayFinish: boolean;
  problem: string;
}

/** The first start: what this board is, what it is called, and its home file. */
export class SetupModel extends Model<SetupView> {
  private readonly session: Session;
  private readonly onFinish: () => Promise<void>;
  private part: Part = 'hub';
  private boardId: string = '';
  private joinCode: string = '';
  private home?: PickedFile = undefined;
  private boardsInHome: string[] = [];

  constructor(session: Session, onFinish: () => Promise<void>) {
    super();
    this.session = session;
    this.onFinish = onFinish;
  }

  view(): SetupView {
    const name = this.boardId.trim();
    return {
      part: this.part,
      boardId: this.boardId,
      joinCode: this.joinCode,
      homeName: this.home?.name ?? '',
      boardsInHome: this.boardsInHome,
      isStranger: name !== '' && this.boardsInHome.length > 0 && !this.boardsInHome.includes(name),
      mayFinish: this.part === 'demo' || name !== '',
      problem: this.problem
    };
  }

  open(): Promise<void> {
    this.part = this.session.settings.current.part ?? 'hub';
    this.boardId = this.session.settings.current.boardId;
    this.joinCode = this.session.settings.current.joinCode ?? '';
    return this.attempt(async () => {
      const content = await this.session.settings.home();
      await this.take(content ? { name: HOME_NAME, content } : undefined);
    });
  }

  choose(part: Part): void {
    this.part = part;
    this.publish();
  }

  name(boardId: string): void {
    this.boardId = boardId;
    this.publish();
  }

  join(code: string): void {
    this.joinCode = code;
  }

  pickHome(): Promise<void> {
    return this.attempt(async () => this.take(await pickFile(this.session.context)));
  }

  finish(): Promise<void> {
    return this.attempt(async () => {
      if (this.home) {
        await this.session.settings.saveHome(this.home.content);
      }
      await this.session.settings.change((stored) => {
        stored.part = this.part;
        stored.boardId = this.boardId.trim();
        stored.joinCode = this.part === 'node' && this.joinCode.trim() !== '' ? this.joinCode : undefined;
      });
      await this.onFinish();
    });
  }

  /** A file with a mistake never replaces a good one. */
  private async take(file?: PickedFile): Promise<void> {
    if (file) {
      this.boardsInHome = await listBoards(file.content, file.name);
      this.home = file;
    }
  }
}
