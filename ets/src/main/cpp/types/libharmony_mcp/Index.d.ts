// Generated from src/ and crates/bridge/src/seam.rs by `node tools/typings.mjs`. Do not edit.

export type Bytes = string | Uint8Array

export type Message =
  | StartedMessage
  | RepliedMessage
  | FailedMessage
  | StoppedMessage
  | PushedMessage
  | HomeChangedMessage
  | HappenedMessage
  | NotifiedMessage
  | XiaozhiChangedMessage
  | WordsMessage
  | RunHandlerMessage
  | WithdrawnMessage

export interface StartedMessage {
  kind: 'started'
}

export interface RepliedMessage {
  kind: 'replied'
  request: number
  text: string
}

export interface FailedMessage {
  kind: 'failed'
  request: number
  code: string
  message: string
}

export interface StoppedMessage {
  kind: 'stopped'
  code: string
  message: string
}

export interface PushedMessage {
  kind: 'pushed'
  text: string
}

export interface HomeChangedMessage {
  kind: 'homeChanged'
}

export interface HappenedMessage {
  kind: 'happened'
  happeningsJson: string
}

export interface NotifiedMessage {
  kind: 'notified'
  notificationJson: string
}

export interface XiaozhiChangedMessage {
  kind: 'xiaozhiChanged'
  statusJson: string
}

export interface WordsMessage {
  kind: 'words'
  reader: number
  text: string
}

export interface RunHandlerMessage {
  kind: 'runHandler'
  run: number
  handler: string
  argumentJson: string
}

export interface WithdrawnMessage {
  kind: 'withdrawn'
  run: number
}

export declare class NativeBridge {
  /** Neither callback may throw. Both are held until `acknowledgeStop`. */
  constructor(options: string, home: Bytes | undefined | null, virtualDevices: VirtualDevices | undefined | null, onCall: (error: Error | null, call: PlatformCall) => void, onMessage: (error: Error | null, message: Message) => void)
  request(id: number, request: Request): void
  close(): void
  /** Says that `stopped` has arrived. */
  acknowledgeStop(): void
  mayBegin(run: number): boolean
  /** The run that this one interrupts, if any. */
  takeOver(run: number): number | null
  handlerReturned(run: number, resultJson: string): void
  handlerThrew(run: number, message: string): void
  /** `rows` holds each key followed by its value. */
  callSucceeded(call: number, rows: Array<string>): void
  callFailed(call: number, cause: string): void
  rowsArrived(rows: Array<string>): void
  pushEnded(failed: boolean): void
  neighboursChanged(): void
  neighboursListed(ownDeviceId: string, ownNetworkId: string, networkIds: Array<string>, names: Array<string>): void
  serviceDied(): void
}

/** A write's `rows` hold each key followed by its value. It then pushes to `networkIds`, if there are any. */
export type PlatformCall =
  | OpenPlatformCall
  | ListNeighboursPlatformCall
  | ReadPlatformCall
  | ScanPlatformCall
  | WritePlatformCall

export interface OpenPlatformCall {
  kind: 'open'
  id: number
  storeId: string
}

export interface ListNeighboursPlatformCall {
  kind: 'listNeighbours'
  id: number
}

export interface ReadPlatformCall {
  kind: 'read'
  id: number
  key: string
}

export interface ScanPlatformCall {
  kind: 'scan'
  id: number
  prefix: string
}

export interface WritePlatformCall {
  kind: 'write'
  id: number
  rows: Array<string>
  networkIds: Array<string>
  keyPrefix?: string
}

export type Request =
  | CallToolRequest
  | HandleMessageRequest
  | EndMessagesRequest
  | ReportUnreadRequest
  | ReadResourceRequest
  | ReadCardsRequest
  | ReadViewRequest
  | DescribeCommandsRequest
  | WatchChangesRequest
  | WatchHappeningsRequest
  | HappeningsHeardRequest
  | WatchNotificationsRequest
  | SetApproverRequest
  | AddDeviceRequest
  | ReportStateRequest
  | ReportEventRequest
  | ReportUnderWayRequest
  | RemoveDeviceRequest
  | AddToolRequest
  | RemoveToolRequest
  | AddResourceRequest
  | ResourceChangedRequest
  | RemoveResourceRequest
  | AddPromptRequest
  | RemovePromptRequest
  | ListenRequest
  | StopListeningRequest
  | CreateTokenRequest
  | ListTokensRequest
  | RevokeTokenRequest
  | ConnectXiaozhiRequest
  | DisconnectXiaozhiRequest
  | AddBoardRequest
  | RemoveBoardRequest
  | KnownBoardsRequest
  | JoinStatusRequest
  | ConfigureAssistantRequest
  | AskRequest
  | CancelAskRequest
  | ForgetConversationRequest
  | RecognizeRequest
  | SynthesizeRequest
  | DebugPanicRequest
  | DebugStopLinkRequest

export interface CallToolRequest {
  kind: 'callTool'
  name: string
  argumentsJson: string
}

export interface HandleMessageRequest {
  kind: 'handleMessage'
  message: Bytes
}

export interface EndMessagesRequest {
  kind: 'endMessages'
}

export interface ReportUnreadRequest {
  kind: 'reportUnread'
  bytes: number
}

export interface ReadResourceRequest {
  kind: 'readResource'
  uri: string
}

export interface ReadCardsRequest {
  kind: 'readCards'
  language: string
}

export interface ReadViewRequest {
  kind: 'readView'
  viewJson: string
  language: string
}

export interface DescribeCommandsRequest {
  kind: 'describeCommands'
  commandsJson: string
  language: string
}

export interface WatchChangesRequest {
  kind: 'watchChanges'
}

export interface WatchHappeningsRequest {
  kind: 'watchHappenings'
}

export interface HappeningsHeardRequest {
  kind: 'happeningsHeard'
}

export interface WatchNotificationsRequest {
  kind: 'watchNotifications'
}

export interface SetApproverRequest {
  kind: 'setApprover'
  handler: string
}

export interface AddDeviceRequest {
  kind: 'addDevice'
  handler: string
  deviceJson: string
}

export interface ReportStateRequest {
  kind: 'reportState'
  deviceId: string
  stateJson: string
}

export interface ReportEventRequest {
  kind: 'reportEvent'
  deviceId: string
  name: string
}

export interface ReportUnderWayRequest {
  kind: 'reportUnderWay'
  run: number
  stateJson: string
}

export interface RemoveDeviceRequest {
  kind: 'removeDevice'
  deviceId: string
}

export interface AddToolRequest {
  kind: 'addTool'
  handler: string
  toolJson: string
}

export interface RemoveToolRequest {
  kind: 'removeTool'
  name: string
}

export interface AddResourceRequest {
  kind: 'addResource'
  handler: string
  resourceJson: string
}

export interface ResourceChangedRequest {
  kind: 'resourceChanged'
  uri: string
}

export interface RemoveResourceRequest {
  kind: 'removeResource'
  uri: string
}

export interface AddPromptRequest {
  kind: 'addPrompt'
  handler: string
  promptJson: string
}

export interface RemovePromptRequest {
  kind: 'removePrompt'
  name: string
}

export interface ListenRequest {
  kind: 'listen'
  optionsJson: string
}

export interface StopListeningRequest {
  kind: 'stopListening'
}

export interface CreateTokenRequest {
  kind: 'createToken'
  name: string
  grantJson: string
}

export interface ListTokensRequest {
  kind: 'listTokens'
}

export interface RevokeTokenRequest {
  kind: 'revokeToken'
  name: string
}

export interface ConnectXiaozhiRequest {
  kind: 'connectXiaozhi'
  optionsJson: string
}

export interface DisconnectXiaozhiRequest {
  kind: 'disconnectXiaozhi'
}

export interface AddBoardRequest {
  kind: 'addBoard'
  boardId: string
}

export interface RemoveBoardRequest {
  kind: 'removeBoard'
  boardId: string
}

export interface KnownBoardsRequest {
  kind: 'knownBoards'
}

export interface JoinStatusRequest {
  kind: 'joinStatus'
}

export interface ConfigureAssistantRequest {
  kind: 'configureAssistant'
  optionsJson: string
}

export interface AskRequest {
  kind: 'ask'
  reader: number
  text: Bytes
  room?: string
}

export interface CancelAskRequest {
  kind: 'cancelAsk'
}

export interface ForgetConversationRequest {
  kind: 'forgetConversation'
}

export interface RecognizeRequest {
  kind: 'recognize'
  sampleRate: number
  pcm: Bytes
}

export interface SynthesizeRequest {
  kind: 'synthesize'
  text: Bytes
}

export interface DebugPanicRequest {
  kind: 'debugPanic'
  text: string
}

export interface DebugStopLinkRequest {
  kind: 'debugStopLink'
}

/** Simulated hardware. Its devices keep their state for as long as this object lives. */
export declare class VirtualDevices {
  /** With a file, each command that a device carries out is appended to it. */
  constructor(traceFile?: string | undefined | null)
  /** Makes this moment `at_ms` 0 in the trace. */
  startClock(): void
  /** Makes one board's devices take `delayMs` over each command, or fail it. */
  setFault(boardId: string, delayMs: number, failing: boolean): void
}

export declare function listBoards(home?: Bytes | undefined | null, homeName?: string | undefined | null): Promise<string>

export declare function readAssistantOptions(file: Bytes, name: string): Promise<string>
