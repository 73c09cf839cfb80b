import { ApprovalRequest, CommandWords } from 'harmony-mcp';
import { Model } from './Model';

/** Longer than a double tap, and than a finger that is already on its way. */
const SETTLE_MS = 700;

export interface Question {
  id: number;
  request: ApprovalRequest;
  words: CommandWords;
  /** False for a moment after it has appeared or moved, when a tap was meant for something else. */
  mayApprove: boolean;
}

interface OpenQuestion {
  id: number;
  request: ApprovalRequest;
  words: CommandWords;
  resolve: (approves: boolean) => void;
  isSettled: boolean;
}

function asWritten(request: ApprovalRequest): CommandWords {
  return { action: request.action, values: JSON.stringify(request.settings ?? request.value ?? request.mode) ?? '' };
}

/** The commands that wait for a person, oldest first. */
export class ApprovalsModel extends Model<Question[]> {
  /** True for a moment after a question has come or gone, which moves all that is drawn below. */
  hasMoved: boolean = false;
  private readonly onMove: () => void;
  private readonly open: OpenQuestion[] = [];
  private lastId: number = 0;
  private settling?: number = undefined;

  /** `onMove` is called when `hasMoved` may have changed. */
  constructor(onMove: () => void) {
    super();
    this.onMove = onMove;
  }

  view(): Question[] {
    return this.open.map((question): Question => ({ id: question.id, request: question.request, words: question.words, mayApprove: question.isSettled }));
  }

  ask(request: ApprovalRequest, withdrawn: Promise<void>, words: CommandWords = asWritten(request)): Promise<boolean> {
    const id = ++this.lastId;
    withdrawn.then(() => this.answer(id, false));
    return new Promise<boolean>((resolve) => {
      this.open.push({ id, request, words, resolve, isSettled: false });
      this.movedFrom(this.open.length - 1);
    });
  }

  answer(id: number, approves: boolean): void {
    const place = this.open.findIndex((question) => question.id === id);
    if (place < 0 || (approves && !this.open[place].isSettled)) {
      return;
    }
    this.open[place].resolve(approves);
    this.open.splice(place, 1);
    this.movedFrom(place);
  }

  /** Something above the questions has changed its height. */
  allMoved(): void {
    if (this.open.length > 0) {
      this.movedFrom(0);
    }
  }

  private movedFrom(place: number): void {
    for (const question of this.open.slice(place)) {
      question.isSettled = false;
    }
    clearTimeout(this.settling);
    this.settling = setTimeout(() => this.settle(), SETTLE_MS);
    this.show(true);
  }

  private settle(): void {
    for (const question of this.open) {
      question.isSettled = true;
    }
    this.show(false);
  }

  private show(hasMoved: boolean): void {
    this.hasMoved = hasMoved;
    this.publish();
    this.onMove();
  }
}
