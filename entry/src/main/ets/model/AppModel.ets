import { common } from '@kit.AbilityKit';
import { ApprovalRequest, BridgeError, BridgeOptions, MCPBridge } from 'harmony-mcp';
import { insistOn } from '../platform/Device';
import { ActivityModel } from './ActivityModel';
import { ApprovalsModel } from './ApprovalsModel';
import { BoardsModel } from './BoardsModel';
import { ChatModel } from './ChatModel';
import { ConnectModel } from './ConnectModel';
import { DetailsModel } from './DetailsModel';
import { EndpointsModel } from './EndpointsModel';
import { HomeModel } from './HomeModel';
import { JoiningModel } from './JoiningModel';
import { Model } from './Model';
import { NotificationsModel } from './NotificationsModel';
import { RoutinesModel } from './RoutinesModel';
import { SelfTestModel } from './SelfTestModel';
import { Session } from './Session';
import { HOME_NAME } from './Settings';
import { SetupModel } from './SetupModel';
import { XiaozhiModel } from './XiaozhiModel';

/** Where the ability leaves the model in AppStorage for the page. */
export const APP_MODEL = 'appModel';

/** Without a file, a hub learns its home from what the boards announce. */
const EMPTY_HOME = '{ boards: [] }';
const RETRY_MS = 3000;

export type Phase = 'starting' | 'setup' | 'running' | 'permission_denied' | 'failed';

export interface AppView {
  phase: Phase;
  isHub: boolean;
  boardId: string;
  /** While it is true, a tap would land on a control that the person did not aim at. */
  hasMoved: boolean;
  showsDetails: boolean;
  problem: string;
}

/** The app's life cycle: it starts the bridge, keeps it running, and holds each pane's model. */
export class AppModel extends Model<AppView> {
  readonly session: Session;
  readonly setup: SetupModel;
  readonly home: HomeModel;
  readonly approvals: ApprovalsModel = new ApprovalsModel((): void => this.publish());
  readonly notifications: NotificationsModel = new NotificationsModel();
  readonly chat: ChatModel;
  readonly activity: ActivityModel;
  readonly details: DetailsModel;
  readonly routines: RoutinesModel;
  readonly boards: BoardsModel;
  readonly joining: JoiningModel;
  readonly connect: ConnectModel;
  readonly endpoints: EndpointsModel;
  readonly xiaozhi: XiaozhiModel;
  readonly selfTest: SelfTestModel;
  private phase: Phase = 'starting';
  /** Lets a start see that a stop, or another start, has overtaken it. */
  private stops: number = 0;
  private retry?: number = undefined;

  constructor(context: common.Context) {
    super();
    this.session = new Session(context);
    this.setup = new SetupModel(this.session, (): Promise<void> => this.start());
    this.home = new HomeModel(this.session);
    this.chat = new ChatModel(this.session);
    this.activity = new ActivityModel(this.session);
    this.details = new DetailsModel(this.session, (): void => this.publish());
    this.routines = new RoutinesModel(this.session);
    this.boards = new BoardsModel(this.session);
    this.joining = new JoiningModel(this.session);
    this.connect = new ConnectModel(this.session);
    this.endpoints = new EndpointsModel(this.session);
    this.xiaozhi = new XiaozhiModel(this.session);
    this.selfTest = new SelfTestModel(this.session);
  }

  view(): AppView {
    return {
      phase: this.phase,
      isHub: this.session.isHub,
      boardId: this.session.settings.current.boardId,
      hasMoved: this.approvals.hasMoved,
      showsDetails: this.details.view().details !== undefined,
      problem: this.problem
    };
  }

  async start(): Promise<void> {
    this.enter('starting', '');
    const stopped = this.stop();
    const stops = this.stops;
    try {
      await stopped;
      await this.session.settings.load();
      if (this.session.settings.current.part === undefined) {
        return this.setUp();
      }
      const options = await this.options();
      if (stops === this.stops) {
        await this.run(new MCPBridge(this.session.context, options));
        this.enter('running', '');
      }
    } catch (thrown) {
      if (stops === this.stops) {
        this.fail(thrown);
      }
    }
  }

  async stop(): Promise<void> {
    this.stops++;
    clearTimeout(this.retry);
    this.boards.endSearch();
    this.joining.stopWatching();
    this.chat.cancel();
    await this.session.bridge.close();
  }

  /** Back from the background, where the person may also have granted the permission. */
  async resume(): Promise<void> {
    if (this.phase === 'running') {
      await this.session.bridge.resume();
    } else if (this.phase === 'permission_denied') {
      await this.start();
    }
  }

  /** Shows the first start's questions again. The bridge runs on until they are answered. */
  async setUp(): Promise<void> {
    clearTimeout(this.retry);
    await this.setup.open();
    this.enter('setup', '');
  }

  grantPermission(): Promise<void> {
    return this.attempt(async () => {
      if (await insistOn(this.session.context, 'ohos.permission.DISTRIBUTED_DATASYNC')) {
        await this.start();
      }
    });
  }

  private async options(): Promise<BridgeOptions> {
    const stored = this.session.settings.current;
    const dataDir = `${this.session.context.filesDir}/data`;
    if (stored.part === 'demo') {
      return { dataDir };
    }
    const home = await this.session.settings.home() ?? EMPTY_HOME;
    return { role: stored.part, boardId: stored.boardId, joinCode: stored.joinCode, home, homeName: HOME_NAME, dataDir };
  }

  private async run(bridge: MCPBridge): Promise<void> {
    this.session.bridge = bridge;
    bridge.onFailure((error): void => this.fail(error));
    await bridge.init();
    if (this.session.isHub) {
      await this.session.learnPhrases();
      await bridge.onApproval((request, withdrawn): Promise<boolean> => this.askPerson(request, withdrawn));
      await bridge.onNotification((notification): void => this.notifications.add(notification));
      await bridge.onChange((): Promise<void> => this.refresh());
      await Promise.all([this.endpoints.restore(), this.connect.restore(), this.xiaozhi.restore()]);
    }
    await this.refresh();
  }

  private async askPerson(request: ApprovalRequest, withdrawn: Promise<void>): Promise<boolean> {
    const words = await this.session.bridge.describeCommands([request], this.session.language);
    return this.approvals.ask(request, withdrawn, words[0]);
  }

  private async refresh(): Promise<void> {
    await Promise.all(this.session.isHub ? [this.home.refresh(), this.boards.refresh()] : [this.boards.refresh()]);
  }

  private fail(error: BridgeError): void {
    this.enter(error.code === 'permission_denied' ? 'permission_denied' : 'failed', error.message);
    // A system service comes back by itself, and a new bridge is rid of a bug's effects; a broken file stays.
    if (error.code === 'platform_error' || error.code === 'internal') {
      this.retry = setTimeout(() => this.start(), RETRY_MS);
    }
  }

  private enter(phase: Phase, problem: string): void {
    this.phase = phase;
    this.problem = problem;
    // The tabs above the questions are shown in one phase only.
    this.approvals.allMoved();
    this.publish();
  }
}
