import { common } from '@kit.AbilityKit';
import { MCPBridge, ToolResult } from 'harmony-mcp';
import { Settings } from './Settings';
import { Told } from './Views';

/** What the models share. */
export class Session {
  readonly context: common.Context;
  readonly settings: Settings;
  /** Replaced at each start. Until then it answers every call with `not_running`. */
  bridge: MCPBridge = new MCPBridge();
  private phrases: Record<string, string> = {};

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

  async learnPhrases(): Promise<void> {
    this.phrases = await this.view<Record<string, string>>({ 'view': 'phrases' });
  }

  /** A phrase that a hub shares with its page. */
  say(key: string): string {
    return this.phrases[key] ?? '';
  }

  view<T>(view: Record<string, Object>): Promise<T> {
    return this.bridge.readView<T>(view, this.language);
  }

  /** What stands in for an outcome until there is one. */
  waiting(): Told {
    return { outcome: 'waiting', word: this.say('waiting'), sentence: '', at: Infinity, holds_while: null };
  }

  /** Undefined if the bridge has stopped meanwhile, which the app then says. */
  tell(tool: string, result: ToolResult): Promise<Told | undefined> {
    return this.view<Told>({ 'view': 'outcome', 'tool': tool, 'result': result }).catch((): undefined => undefined);
  }

  async call(tool: string, args: Record<string, Object>): Promise<Told | undefined> {
    return this.tell(tool, await this.bridge.handleMCPCall(tool, args));
  }

  async read<T>(uri: string): Promise<T> {
    return JSON.parse(await this.bridge.readResource(uri)) as T;
  }
}
