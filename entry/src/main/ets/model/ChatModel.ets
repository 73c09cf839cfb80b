import { SpeechEngine } from 'harmony-mcp';
import { insistOn } from '../platform/Device';
import { play, record } from '../platform/Sound';
import { Model } from './Model';
import { Session } from './Session';
import { Told } from './Views';

const MOST_EXCHANGES = 30;

export type Doing = 'idle' | 'listening' | 'thinking' | 'speaking';

export interface Deed {
  device_id: string;
  outcome?: string;
  told?: Told;
}

export interface Exchange {
  id: number;
  request: string;
  response: string;
  /** What really happened, whatever the response says. */
  outcomes: Deed[];
  notice: string;
}

export interface ChatView {
  doing: Doing;
  exchanges: Exchange[];
  isConfigured: boolean;
  lacksMicrophone: boolean;
  problem: string;
}

/** The assistant, typed or spoken. */
export class ChatModel extends Model<ChatView> {
  /** Set this to recognise and speak offline. Otherwise the bridge uses the speech endpoint. */
  speech?: SpeechEngine = undefined;
  private readonly session: Session;
  private doing: Doing = 'idle';
  private exchanges: Exchange[] = [];
  private lastId: number = 0;
  private lacksMicrophone: boolean = false;
  private isCancelled: boolean = false;
  /** Ends the recording or the playback that is under way. */
  private interrupt: () => void = () => {};

  constructor(session: Session) {
    super();
    this.session = session;
  }

  view(): ChatView {
    const isConfigured = this.session.settings.current.assistant?.model !== undefined;
    return { doing: this.doing, exchanges: this.exchanges, isConfigured, lacksMicrophone: this.lacksMicrophone, problem: this.problem };
  }

  send(text: string): Promise<void> {
    return this.occupy(async () => {
      await this.ask(text);
    });
  }

  /** Listens until `release`, and then answers aloud. */
  press(): Promise<void> {
    return this.occupy(async () => {
      const speech: SpeechEngine = this.speech ?? this.session.bridge;
      const released = this.begin('listening');
      this.lacksMicrophone = !await insistOn(this.session.context, 'ohos.permission.MICROPHONE');
      const recording = this.lacksMicrophone ? undefined : await record(released);
      if (!recording || recording.pcm.length === 0 || this.isCancelled) {
        return;
      }
      this.begin('thinking');
      const spoken = await this.ask(await speech.recognize(recording));
      if (spoken !== '' && !this.isCancelled) {
        const interrupted = this.begin('speaking');
        await play(await speech.synthesize(spoken), interrupted);
      }
    });
  }

  release(): void {
    if (this.doing === 'listening') {
      this.interrupt();
    }
  }

  cancel(): void {
    this.isCancelled = true;
    this.interrupt();
    if (this.doing !== 'idle') {
      this.session.bridge.cancelAsk().catch((): void => {});
    }
  }

  forget(): Promise<void> {
    return this.occupy(async () => {
      await this.session.bridge.forgetConversation();
      this.exchanges = [];
    });
  }

  /** Gives what to say aloud. */
  private async ask(text: string): Promise<string> {
    if (text.trim() === '' || this.isCancelled) {
      return '';
    }
    const exchange: Exchange = { id: ++this.lastId, request: text.trim(), response: '', outcomes: [], notice: '' };
    this.exchanges = this.exchanges.concat(exchange).slice(-MOST_EXCHANGES);
    this.begin('thinking');
    const reply = await this.session.bridge.ask(exchange.request, (words: string) => {
      exchange.response += words;
      this.publish();
    });
    exchange.response = reply.response;
    for (const done of reply.outcomes) {
      exchange.outcomes.push({ device_id: done.device_id ?? '', outcome: done.outcome, told: await this.session.tell(done.tool, done) });
    }
    exchange.notice = reply.notice === reply.response ? '' : reply.notice ?? '';
    // The rules have said so themselves, in the person's language.
    this.problem = reply.code === 'not_understood' ? '' : reply.error ?? '';
    return reply.spoken;
  }

  /** One request at a time. */
  private async occupy(work: () => Promise<void>): Promise<void> {
    if (this.doing === 'idle') {
      this.doing = 'thinking';
      this.isCancelled = false;
      await this.attempt(() => work().finally(() => this.doing = 'idle'));
    }
  }

  private begin(doing: Doing): Promise<void> {
    this.doing = doing;
    this.publish();
    return new Promise<void>((resolve) => this.interrupt = resolve);
  }
}
