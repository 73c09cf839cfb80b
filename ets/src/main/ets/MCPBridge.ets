import { abilityAccessCtrl, common, Permissions, PermissionRequestResult } from '@kit.AbilityKit';
import { util } from '@kit.ArkTS';
import { listBoards as listNativeBoards, readAssistantOptions as readNativeOptions } from 'libharmony_mcp.so';
import { BridgeError, asBridgeError, platformError } from './BridgeError';
import { Channel, Listeners, RawHandler, toJson } from './Channel';
import {
  ApprovalRequest,
  AssistantOptions,
  AssistantReply,
  Audio,
  BridgeOptions,
  CallerInfo,
  Cards,
  CommandWords,
  DeviceCommand,
  DeviceDescription,
  DeviceRunHandler,
  DeviceState,
  Handler,
  Happening,
  HomeNotification,
  JoinStatus,
  KnownBoard,
  ListenOptions,
  NearbyBoard,
  PromptDefinition,
  ResourceDefinition,
  SpeechEngine,
  TokenGrant,
  TokenInfo,
  ToolDefinition,
  ToolResult,
  XiaozhiOptions,
  XiaozhiStatus
} from './Types';

const DATASYNC: Permissions = 'ohos.permission.DISTRIBUTED_DATASYNC';
const APPROVER = 'approver';

interface Invocation {
  arguments: Record<string, Object>;
  caller: CallerInfo;
}

interface EncodedAudio {
  sampleRate: number;
  base64: string;
}

async function readFile<T>(read: () => Promise<string>): Promise<T> {
  try {
    return JSON.parse(await read()) as T;
  } catch (thrown) {
    throw new BridgeError('bad_config', (thrown as Error).message) as Error;
  }
}

/** Checks a home file and gives the ids of its boards. */
export function listBoards(home?: string | Uint8Array, homeName?: string): Promise<string[]> {
  return readFile<string[]>(() => listNativeBoards(home, homeName));
}

/** Checks a JSON5 file of assistant options and gives them. `name` is what errors call it. */
export function readAssistantOptions(file: string | Uint8Array, name: string): Promise<AssistantOptions> {
  return readFile<AssistantOptions>(() => readNativeOptions(file, name));
}

/**
 * This board's part in the home: a hub, a node or both. An app runs one at a time.
 * Methods reject with a BridgeError, except the two that call tools, which give a failed result.
 */
export class MCPBridge implements SpeechEngine {
  private readonly context?: common.Context;
  private readonly options: BridgeOptions;
  private readonly listeners: Listeners = new Listeners();
  /** Set from `init` until `close`. */
  private opening?: Promise<void> = undefined;
  private channel?: Channel = undefined;
  private isReady: boolean = false;
  private closing?: Promise<void> = undefined;
  private closures: number = 0;
  private lastReader: number = 0;
  private failureListener?: (error: BridgeError) => void = undefined;

  /** Without a context it uses the current page's, and the app must have the permission already. */
  constructor(context?: common.Context, options?: BridgeOptions) {
    this.context = context;
    this.options = options ?? {};
  }

  /** Asks for the permission, opens the store and starts. It may be called again after a failure or `close`. */
  init(): Promise<void> {
    this.opening = this.opening ?? this.open(this.closures);
    return this.opening;
  }

  /** Waits for the calls in flight, then lets go of the store and the library's threads. */
  close(): Promise<void> {
    this.closures++;
    this.closing = this.channel?.close() ?? this.closing ?? Promise.resolve();
    this.forget();
    return this.closing;
  }

  /** Calls `listener` if a bug stops a running bridge. `init` then starts it again. */
  onFailure(listener: (error: BridgeError) => void): void {
    this.failureListener = listener;
  }

  /** Catches up with what a suspended app has missed. Call it from `onForeground`. */
  async resume(): Promise<void> {
    this.running().resume();
  }

  async handleMCPCall(name: string, args?: Object | null): Promise<ToolResult> {
    try {
      return JSON.parse(await this.running().request({ kind: 'callTool', name, argumentsJson: toJson(args) })) as ToolResult;
    } catch (thrown) {
      const error = asBridgeError(thrown, 'internal');
      return { success: false, outcome: error.code === 'internal' ? 'unknown' : 'refused', code: error.code, error: error.message };
    }
  }

  /** `control_device`; true only when the device confirmed. */
  async controlWithConfirm(args: Object): Promise<boolean> {
    return (await this.handleMCPCall('control_device', args)).success;
  }

  /** Takes one raw MCP message and gives its reply, or '' where none is due. */
  async handleMessage(message: string | Uint8Array): Promise<string> {
    return this.running().request({ kind: 'handleMessage', message });
  }

  /** Listens for the MCP messages that the server starts: notifications, and requests for approval. */
  onMessage(listener: (message: string) => void): void {
    this.listeners.onPushed = listener;
  }

  /** Says that the client of `handleMessage` will send no more, which ends its long-lived requests. */
  endMessages(): void {
    if (this.isReady) {
      this.running().request({ kind: 'endMessages' }).catch((): void => {});
    }
  }

  /** Says how much the client of `handleMessage` has yet to read. While that is 8 MiB, its requests wait. */
  reportUnread(bytes: number): void {
    if (this.isReady) {
      this.running().request({ kind: 'reportUnread', bytes }).catch((): void => {});
    }
  }

  async readResource(uri: string): Promise<string> {
    return this.running().request({ kind: 'readResource', uri });
  }

  /** Each device with what to draw for it, worded for a language such as `zh-CN`. */
  async readCards(language: string): Promise<Cards> {
    return JSON.parse(await this.running().request({ kind: 'readCards', language })) as Cards;
  }

  /** One of the lists and sentences that the app and the page draw, such as `{ view: 'routines' }`. */
  async readView<T>(view: Record<string, Object>, language: string): Promise<T> {
    return JSON.parse(await this.running().request({ kind: 'readView', viewJson: toJson(view), language })) as T;
  }

  /** Words each command for a person. A command is an `ApprovalRequest`, or the arguments of a call. */
  async describeCommands(commands: Object[], language: string): Promise<CommandWords[]> {
    return JSON.parse(await this.running().request({ kind: 'describeCommands', commandsJson: toJson(commands), language })) as CommandWords[];
  }

  /** Calls `listener` after devices, their states or boards have changed. */
  async onChange(listener: () => void): Promise<void> {
    this.listeners.onChange = listener;
    await this.running().request({ kind: 'watchChanges' });
  }

  /**
   * Tells `listener` of each change of state and each event from now on, in order. A promise that it
   * gives is waited for. What it is too slow for is left out, and it is told of that gap.
   */
  async onHappening(listener: (happening: Happening) => void | Promise<void>): Promise<void> {
    this.listeners.onHappening = listener;
    this.listeners.stopWaiting();
    await this.running().request({ kind: 'watchHappenings' });
  }

  /** Tells `listener` of each notification, in order. The first listener also gets those since the start. */
  async onNotification(listener: (notification: HomeNotification) => void): Promise<void> {
    this.listeners.onNotification = listener;
    await this.running().request({ kind: 'watchNotifications' });
  }

  /**
   * Sets who asks a person about a guarded command. Only `true` approves it. `withdrawn` settles when
   * the question has expired, been cancelled or been answered elsewhere.
   */
  async onApproval(approver: (request: ApprovalRequest, withdrawn: Promise<void>) => Promise<boolean>): Promise<void> {
    const ask: RawHandler = (json, run) => approver(JSON.parse(json) as ApprovalRequest, run.withdrawn);
    await this.running().offer(APPROVER, ask, { kind: 'setApprover', handler: APPROVER });
  }

  async registerDevice(device: DeviceDescription, handler: DeviceRunHandler): Promise<void> {
    const carryOut: RawHandler = (json, run) => handler(JSON.parse(json) as DeviceCommand, run);
    const key = `device:${device?.id}`;
    await this.running().offer(key, carryOut, { kind: 'addDevice', handler: key, deviceJson: toJson(device) });
  }

  /** Reports a change made at the device: the fields that changed, or null when it cannot be reached. */
  async reportState(deviceId: string, state: DeviceState | null): Promise<void> {
    await this.running().request({ kind: 'reportState', deviceId, stateJson: toJson(state) });
  }

  /** Reports one of the device's `events`, such as a press. */
  async reportEvent(deviceId: string, name: string): Promise<void> {
    await this.running().request({ kind: 'reportEvent', deviceId, name });
  }

  async removeDevice(deviceId: string): Promise<void> {
    await this.running().withdraw(`device:${deviceId}`, { kind: 'removeDevice', deviceId });
  }

  async registerTool(tool: ToolDefinition, handler: Handler): Promise<void> {
    const key = `tool:${tool?.name}`;
    await this.running().offer(key, adapt(handler), { kind: 'addTool', handler: key, toolJson: toJson(tool) });
  }

  async removeTool(name: string): Promise<void> {
    await this.running().withdraw(`tool:${name}`, { kind: 'removeTool', name });
  }

  async registerResource(resource: ResourceDefinition, handler: Handler): Promise<void> {
    const key = `resource:${resource?.uri}`;
    await this.running().offer(key, adapt(handler), { kind: 'addResource', handler: key, resourceJson: toJson(resource) });
  }

  /** Tells the clients that subscribed to a resource to read it again. */
  async resourceChanged(uri: string): Promise<void> {
    await this.running().request({ kind: 'resourceChanged', uri });
  }

  async removeResource(uri: string): Promise<void> {
    await this.running().withdraw(`resource:${uri}`, { kind: 'removeResource', uri });
  }

  async registerPrompt(prompt: PromptDefinition, handler: Handler): Promise<void> {
    const key = `prompt:${prompt?.name}`;
    await this.running().offer(key, adapt(handler), { kind: 'addPrompt', handler: key, promptJson: toJson(prompt) });
  }

  async removePrompt(name: string): Promise<void> {
    await this.running().withdraw(`prompt:${name}`, { kind: 'removePrompt', name });
  }

  async pairedBoards(): Promise<NearbyBoard[]> {
    return this.running().neighbours.paired();
  }

  /** Calls `onFound` for each board in reach, for two minutes or until `stopDiscovering`. */
  async discoverBoards(onFound: (board: NearbyBoard) => void): Promise<void> {
    this.running().neighbours.discover(onFound);
  }

  async stopDiscovering(): Promise<void> {
    this.running().neighbours.stopDiscovering();
  }

  /** Resolves once a person has agreed on that board and typed its PIN on this one. */
  async pairBoard(id: string): Promise<void> {
    await this.running().neighbours.pair(id);
  }

  /** Starts the HTTP listener, in place of any earlier one, and gives the URL of its MCP endpoint. */
  async listen(options?: ListenOptions): Promise<string> {
    return this.running().request({ kind: 'listen', optionsJson: toJson(options) });
  }

  async stopListening(): Promise<void> {
    await this.running().request({ kind: 'stopListening' });
  }

  /** Serves xiaozhi's voice boxes, in place of any earlier endpoint. It resolves once dialling has begun. */
  async connectXiaozhi(options: XiaozhiOptions): Promise<void> {
    await this.running().request({ kind: 'connectXiaozhi', optionsJson: toJson(options) });
  }

  /** Withdraws the boxes' questions, answers their calls under way, and hangs up. */
  async disconnectXiaozhi(): Promise<void> {
    await this.running().request({ kind: 'disconnectXiaozhi' });
  }

  /** Tells `listener` of each change of that connection from now on. */
  onXiaozhiStatus(listener: (status: XiaozhiStatus) => void): void {
    this.listeners.onXiaozhiStatus = listener;
  }

  /** Gives the secret, which cannot be had again. */
  async createToken(name: string, grant: TokenGrant): Promise<string> {
    return this.running().request({ kind: 'createToken', name, grantJson: toJson(grant) });
  }

  async listTokens(): Promise<TokenInfo[]> {
    return JSON.parse(await this.running().request({ kind: 'listTokens' })) as TokenInfo[];
  }

  async revokeToken(name: string): Promise<void> {
    await this.running().request({ kind: 'revokeToken', name });
  }

  /** Gives a board's join code, which the hub keeps in `dataDir`. */
  async addBoard(boardId: string): Promise<string> {
    return this.running().request({ kind: 'addBoard', boardId });
  }

  /** Shuts a board out, sealed or not, and forgets its devices. */
  async removeBoard(boardId: string): Promise<void> {
    await this.running().request({ kind: 'removeBoard', boardId });
  }

  /** The boards that have been added, or seen in the distributed store. */
  async knownBoards(): Promise<KnownBoard[]> {
    return JSON.parse(await this.running().request({ kind: 'knownBoards' })) as KnownBoard[];
  }

  /** For a bridge with a `joinCode`. */
  async joinStatus(): Promise<JoinStatus> {
    return JSON.parse(await this.running().request({ kind: 'joinStatus' })) as JoinStatus;
  }

  /** Sets the model and the speech server, and starts a new conversation. */
  async configureAssistant(options: AssistantOptions): Promise<void> {
    await this.running().request({ kind: 'configureAssistant', optionsJson: toJson(options) });
  }

  /** Carries out a request, by the rules or with a model. `onText` gets the answer as it comes. `room` is where the speaker is. */
  async ask(text: string, onText?: (text: string) => void, room?: string): Promise<AssistantReply> {
    const reader = ++this.lastReader;
    this.listeners.readers.set(reader, onText ?? ((): void => {}));
    try {
      return JSON.parse(await this.running().request({ kind: 'ask', reader, text, room })) as AssistantReply;
    } finally {
      this.listeners.readers.delete(reader);
    }
  }

  /** Stops every open `ask`. Each still resolves, with the outcomes of what had been sent. */
  async cancelAsk(): Promise<void> {
    await this.running().request({ kind: 'cancelAsk' });
  }

  async forgetConversation(): Promise<void> {
    await this.running().request({ kind: 'forgetConversation' });
  }

  async recognize(audio: Audio): Promise<string> {
    return this.running().request({ kind: 'recognize', sampleRate: Number(audio?.sampleRate), pcm: audio?.pcm ?? '' });
  }

  async synthesize(text: string): Promise<Audio> {
    const audio = JSON.parse(await this.running().request({ kind: 'synthesize', text })) as EncodedAudio;
    return { sampleRate: audio.sampleRate, pcm: new util.Base64Helper().decodeSync(audio.base64) };
  }

  private running(): Channel {
    if (!this.isReady) {
      throw new BridgeError('not_running', 'the bridge is not running; call init and wait for it') as Error;
    }
    return this.channel!;
  }

  private async open(closuresAtStart: number): Promise<void> {
    try {
      // Two runs must never overlap: they would share one identity in the store.
      await this.closing;
      await this.askPermission();
      this.checkNotClosedSince(closuresAtStart);
      this.channel = this.connect();
      await this.channel.started;
      this.checkNotClosedSince(closuresAtStart);
      this.isReady = true;
      this.watch(this.channel);
    } catch (thrown) {
      if (this.closures === closuresAtStart) {
        this.forget();
      }
      throw asBridgeError(thrown, 'platform_error') as Error;
    }
  }

  private async watch(channel: Channel): Promise<void> {
    const cause = await channel.stopped;
    if (this.channel === channel) {
      this.forget();
      this.failureListener?.(cause);
    }
  }

  private async askPermission(): Promise<void> {
    if (this.context && this.options.store !== false) {
      const result = await abilityAccessCtrl.createAtManager().requestPermissionsFromUser(this.context, [DATASYNC])
        .catch((thrown: Object) => Promise.reject<PermissionRequestResult>(platformError(thrown)));
      if (result.authResults[0] !== abilityAccessCtrl.GrantStatus.PERMISSION_GRANTED) {
        throw new BridgeError('permission_denied', `${DATASYNC} was not granted; allow it in the system's settings`) as Error;
      }
    }
  }

  private connect(): Channel {
    const context = this.context ?? getContext();
    try {
      return new Channel(context, this.options, this.listeners);
    } catch (thrown) {
      throw asBridgeError(thrown, 'bad_config') as Error;
    }
  }

  private checkNotClosedSince(closures: number): void {
    if (this.closures !== closures) {
      throw new BridgeError('closed', 'the bridge was closed') as Error;
    }
  }

  private forget(): void {
    this.opening = undefined;
    this.channel = undefined;
    this.isReady = false;
  }
}

function adapt(handler: Handler): RawHandler {
  return (json: string): Promise<Object> => {
    const invocation = JSON.parse(json) as Invocation;
    return handler(invocation.arguments, invocation.caller);
  };
}
