import { common } from '@kit.AbilityKit';
import { MCPBridge } from 'harmony-mcp';
import { Settings } from './Settings';

/** What the models share. */
export class Session {
  readonly context: common.Context;
  readonly settings: Settings;
  /** Replaced at each start. Until then it answers every call with `not_running`. */
  bridge: MCPBridge = new MCPBridge();

  constructor(context: common.Context) {
    this.context = context;
    this.settings = new Settings(context.filesDir);
  }

  get isHub(): boolean {
    return this.settings.current.part !== 'node';
  }

  /** Such as `zh-Hans-CN`. The library words devices and commands in it. */
  get language(): string {
    return this.context.resourceManager.getConfigurationSync().locale;
  }

  async read<T>(uri: string): Promise<T> {
    return JSON.parse(await this.bridge.readResource(uri)) as T;
  }
}
