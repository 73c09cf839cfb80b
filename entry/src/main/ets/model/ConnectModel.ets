import { Role, TokenInfo } from 'harmony-mcp';
import { ownAddress } from '../platform/Device';
import { Model } from './Model';
import { Session } from './Session';
import { Reach } from './Settings';

const EVERY_ADDRESS = '0.0.0.0';

export interface ConnectView {
  reach: Reach;
  port: number;
  /** Empty while nothing listens. */
  url: string;
  tokens: TokenInfo[];
  /** An `mcpServers` file to paste. It holds the newest token's secret until that is dismissed. */
  clientSettings: string;
  showsSecret: boolean;
  problem: string;
}

/** The listener and its tokens. */
export class ConnectModel extends Model<ConnectView> {
  private readonly session: Session;
  private reach: Reach = 'off';
  private url: string = '';
  private tokens: TokenInfo[] = [];
  private clientSettings: string = '';
  private secret?: string = undefined;

  constructor(session: Session) {
    super();
    this.session = session;
  }

  view(): ConnectView {
    const stored = this.session.settings.current;
    return {
      reach: this.reach,
      port: stored.port,
      url: this.url,
      tokens: this.tokens,
      clientSettings: this.clientSettings,
      showsSecret: this.secret !== undefined,
      problem: this.problem
    };
  }

  /** Listens as the person last asked. */
  restore(): Promise<void> {
    return this.attempt(async () => {
      this.tokens = await this.session.bridge.listTokens();
      await this.apply(this.session.settings.current.reach, this.session.settings.current.port);
    });
  }

  listen(reach: Reach, port: number): Promise<void> {
    return this.attempt(async () => {
      const before = this.session.settings.current;
      // A port that cannot be had must not cost the listener that was working.
      await this.apply(reach, port).catch(async (error: Error) => {
        await this.apply(before.reach, before.port);
        throw error as Error;
      });
      await this.session.settings.change((stored) => {
        stored.reach = reach;
        stored.port = port;
      });
    });
  }

  createToken(name: string, role: Role): Promise<void> {
    return this.attempt(async () => {
      this.secret = await this.session.bridge.createToken(name.trim(), { role });
      this.tokens = await this.session.bridge.listTokens();
    });
  }

  revokeToken(name: string): Promise<void> {
    return this.attempt(async () => {
      await this.session.bridge.revokeToken(name);
      this.secret = undefined;
      this.tokens = await this.session.bridge.listTokens();
    });
  }

  hideSecret(): Promise<void> {
    return this.attempt(async () => {
      this.secret = undefined;
    });
  }

  /** Whatever an action has changed, the settings follow. */
  protected attempt(action: () => Promise<void>): Promise<void> {
    return super.attempt(() => action().finally(async () => {
      this.clientSettings = await this.session.view<string>({ 'view': 'client_settings', 'url': this.url || 'URL', 'token': this.secret ?? 'TOKEN' });
    }));
  }

  private async apply(reach: Reach, port: number): Promise<void> {
    await this.session.bridge.stopListening();
    this.url = '';
    this.reach = 'off';
    if (reach !== 'off') {
      this.url = await this.session.bridge.listen({ address: reach === 'lan' ? `${EVERY_ADDRESS}:${port}` : `${port}` });
      this.reach = reach;
    }
    if (reach === 'lan') {
      this.url = this.url.replace(EVERY_ADDRESS, await ownAddress() ?? EVERY_ADDRESS);
    }
  }
}
