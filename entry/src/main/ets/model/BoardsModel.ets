import { NearbyBoard } from 'harmony-mcp';
import { Model } from './Model';
import { Session } from './Session';
import { BoardLine } from './Views';

/** The device manager then stops by itself, and tells nobody. */
const SEARCH_LASTS_MS = 120000;

/** An entry of `harmony://boards`. */
export interface BoardInfo {
  board_id: string | null;
  /** Null for this board, and for one that the device manager does not list. */
  device_name: string | null;
  online: boolean;
  devices: string[];
}

export interface Boards {
  boards: BoardInfo[];
}

export interface BoardRow {
  name: string;
  /** A node knows only that a board is `paired`. */
  state: 'online' | 'offline' | 'paired';
  detail: string;
  /** In English, for whoever mends it. */
  technical: string;
}

export interface BoardsView {
  boards: BoardRow[];
  /** In reach and not paired. */
  found: NearbyBoard[];
  isSearching: boolean;
  isPairing: boolean;
  problem: string;
}

/** The home's boards, and pairing with new ones. */
export class BoardsModel extends Model<BoardsView> {
  private readonly session: Session;
  private boards: BoardRow[] = [];
  private paired: NearbyBoard[] = [];
  private readonly found: Map<string, NearbyBoard> = new Map();
  private isSearching: boolean = false;
  private searchTimer?: number = undefined;
  private isPairing: boolean = false;

  constructor(session: Session) {
    super();
    this.session = session;
  }

  view(): BoardsView {
    const found = Array.from(this.found.values()).filter((board) => !this.paired.some((known) => known.id === board.id));
    return { boards: this.boards, found, isSearching: this.isSearching, isPairing: this.isPairing, problem: this.problem };
  }

  /** It runs at every change in the home, so it leaves the last action's problem on show. */
  async refresh(): Promise<void> {
    await this.list().catch((error: Error) => this.problem = error.message);
    this.publish();
  }

  search(): Promise<void> {
    return this.attempt(async () => {
      this.endSearch();
      this.paired = await this.session.bridge.pairedBoards();
      await this.session.bridge.discoverBoards((board) => {
        this.found.set(board.id, board);
        this.publish();
      });
      this.isSearching = true;
      this.searchTimer = setTimeout(() => this.endSearch(), SEARCH_LASTS_MS);
    });
  }

  stopSearching(): Promise<void> {
    this.endSearch();
    return this.attempt(() => this.session.bridge.stopDiscovering());
  }

  endSearch(): void {
    clearTimeout(this.searchTimer);
    this.isSearching = false;
    this.found.clear();
    this.publish();
  }

  pair(id: string): Promise<void> {
    this.isPairing = true;
    this.publish();
    return this.attempt(async () => {
      await this.session.bridge.pairBoard(id).finally(() => this.isPairing = false);
      await this.list();
    });
  }

  private async list(): Promise<void> {
    // The device manager answers on this thread, so a hub asks it only during a search.
    if (!this.session.isHub || this.isSearching) {
      this.paired = await this.session.bridge.pairedBoards();
    }
    this.boards = this.session.isHub ?
      (await this.session.view<BoardLine[]>({ 'view': 'boards' })).map(rowOf) :
      this.paired.map((board): BoardRow => ({ name: board.name, state: 'paired', detail: '', technical: '' }));
  }
}

function rowOf(board: BoardLine): BoardRow {
  return {
    name: board.name,
    state: board.online ? 'online' : 'offline',
    detail: `${board.facts}\n${board.reason}`.trim(),
    technical: board.conflicts.concat(board.trouble ?? []).join('\n')
  };
}
