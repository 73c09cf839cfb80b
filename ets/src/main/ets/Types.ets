import { VirtualDevices } from 'libharmony_mcp.so';

export interface BridgeOptions {
  /** With neither this nor `boardId`, the bridge is a hub that hosts every device of the home itself. */
  role?: 'hub' | 'node';
  /** Hosts the devices that the home file lists under this id, and announces them. */
  boardId?: string;
  /** From the hub's `addBoard` or `harmony-mcp board add`, for this `boardId`. It seals the board's rows. Keep it secret. */
  joinCode?: string;
  /** false uses the broker of the home file's `link` in place of the distributed store, and asks for no permission. */
  store?: boolean;
  /** The content of the home file. Default: the demo home. */
  home?: string | Uint8Array;
  /** What error messages call the home file. */
  homeName?: string;
  /** How long a command waits for its confirmation. Default 2000, and 10000 for a lock. */
  timeoutMs?: number;
  /** Where tokens, saved scenes, routines, history and the audit live. Without it nothing is stored. */
  dataDir?: string;
  /** Lets virtual devices keep their state from one bridge to the next. */
  virtualDevices?: VirtualDevices;
  /** The model for `ask`, which works without one too. `configureAssistant` sets it later. */
  assistant?: AssistantOptions;
}

/** What the hubs that are there make of this board's join code. */
export type JoinStatus = 'waiting' | 'refused' | 'joined';

export interface KnownBoard {
  id: string;
  /** `invited` has a join code that it has not used yet; `unsealed` is a paired board with none. */
  standing: 'invited' | 'sealed' | 'unsealed' | 'removed';
}

export type Role = 'viewer' | 'operator' | 'owner';

/** `status`, `brightness`, `temperature` and so on, or a sensor's readings. */
export type DeviceState = Record<string, string | number | boolean>;

export interface Range {
  min: number;
  max: number;
  step?: number;
  unit?: string;
}

/** One property of a device. Which limits apply depends on `type`. */
export interface PropertyDescription {
  type: 'number' | 'choice' | 'text' | 'boolean' | 'color';
  /** What a person is shown. Default: its key. */
  name?: string;
  /** A number has both `min` and `max`, or neither. */
  min?: number;
  max?: number;
  step?: number;
  unit?: string;
  /** Of a choice. */
  values?: string[];
  /** Of a text, in characters. */
  max_length?: number;
  read_only?: boolean;
  /** The device's configuration: only an owner sets it, and listings leave it out. */
  setting?: boolean;
}

/** A device as listings show it. A sensor's readings are further fields. */
export interface DeviceInfo {
  device_id: string;
  device_name: string;
  device_type: string;
  room: string | null;
  online: boolean;
  virtual?: boolean;
  status?: string;
  brightness?: number;
  color_temperature?: number;
  temperature?: number;
  mode?: string;
  position?: number;
  speed?: number;
  color?: string;
  tilt?: number;
  current_temperature?: number;
  current_humidity?: number;
  fan_mode?: string;
  swing?: string;
  preset?: string;
  volume?: number;
  muted?: boolean;
  playing?: boolean;
  source?: string;
  battery_low?: boolean;
  units?: Record<string, string>;
  /** These are given by `query_device_status` and `harmony://devices/all`. */
  age_ms?: number | null;
  actions?: string[];
  ranges?: Record<string, Range>;
  modes?: string[];
  needs_approval?: string[];
  properties?: Record<string, PropertyDescription>;
  events?: string[];
}

/** What every tool answers. Which fields are present depends on the tool. */
export interface ToolResult {
  success: boolean;
  outcome?: 'confirmed' | 'refused' | 'offline' | 'unknown';
  code?: string;
  error?: string;
  candidates?: string[];
  device_id?: string;
  device_name?: string;
  state?: DeviceState;
  /** On `confirmed`: a gateway says so, and the device cannot be asked. Absent, it is the device's own word. */
  evidence?: 'gateway';
  /** On `confirmed`: the timeout came first, and the device has said that it is on its way. `state` is where it is now. */
  in_progress?: boolean;
  /** On `confirmed`: the changed fields as they were. */
  previous?: DeviceState;
  /** On `unknown`: a gateway or a sleeping device may still hold the command. Absent, it will not start now. */
  may_still_run?: boolean;
  /** The stored answer to an `idempotency_key`; nothing ran now. */
  repeat?: boolean;
  virtual?: boolean;
  online?: boolean;
  age_ms?: number | null;
  properties?: Record<string, PropertyDescription>;
  events?: string[];
  total?: number;
  next_cursor?: string;
  trouble?: string;
  devices?: DeviceInfo[];
  scenes?: string[];
  scene?: string;
  total_actions?: number;
  success_count?: number;
  details?: ToolResult[];
}

/** A device as the home file describes one, without a `driver`. `state` is its state now. */
export interface DeviceDescription {
  id: string;
  kind: string;
  name?: string;
  room?: string;
  aliases?: string[];
  approval?: boolean;
  ranges?: Record<string, Range>;
  /** Optional properties and actions of its kind that it has. */
  with?: string[];
  /** Properties and actions of its kind that it lacks. */
  without?: string[];
  /** Its own, beside those of its kind. */
  properties?: Record<string, PropertyDescription>;
  actions?: string[];
  events?: string[];
  /** False keeps it out of commands to a room or a kind. */
  in_groups?: boolean;
  modes?: string[];
  units?: Record<string, string>;
  state?: DeviceState;
}

export interface DeviceCommand {
  action: string;
  value?: number;
  mode?: string;
  /** For `set`, each property to set. For `set_NAME`, the value where it is neither a number nor a mode. */
  settings?: DeviceState;
  /** The state that the command should leave, with `toggle` and `adjust_*` worked out. */
  target: DeviceState;
}

/** Resolves once the device has done it, with any fields that differ from the target. Throws if it has not. */
export type DeviceHandler = (command: DeviceCommand) => Promise<DeviceState | void>;

/** One command in a handler's hands. It matters only for a curtain, a valve or a garage door. */
export interface DeviceRun {
  /** True once a later command has taken the device over. What this handler then says or returns is ignored. */
  readonly isInterrupted: boolean;
  /** Calls `listener` at that moment, just before the later command's handler starts. */
  onInterrupt: (listener: () => void) => void;
  /** Says that the device is moving, and where it is now. From then on any motion may interrupt it, and not only `stop`. */
  underWay: (state?: DeviceState) => Promise<void>;
}

/** A `DeviceHandler` that may also use its run. */
export type DeviceRunHandler = (command: DeviceCommand, run: DeviceRun) => Promise<DeviceState | void>;

/** A change of state, an event, or a gap where some were lost. */
export interface Happening {
  type: 'state' | 'event' | 'gap';
  /** It rises for as long as the bridge runs. */
  number: number;
  /** When it happened, as `Date.now()` counts. */
  time: number;
  device_id?: string;
  /** On `state`: the fields that changed. One that is no longer known is null. */
  changed?: Record<string, string | number | boolean | null>;
  event?: string;
  /** On `gap`: the board whose news was lost. Absent, the listener was too slow. */
  board_id?: string;
  /** On `gap`: how many, if that is known. */
  lost?: number;
}

/** What a routine says to the people at home, or a report of one that did not run as it should. */
export interface HomeNotification {
  id: string;
  /** RFC 3339, with the home's offset. */
  time: string;
  type: 'message' | 'report';
  text: string;
  routine_id?: string;
  name?: string;
  /** On a report of a routine. */
  result?: 'ran' | 'missed' | 'skipped' | 'interrupted';
  cause?: string;
}

export interface Cards {
  devices: DeviceCard[];
  /** Devices that are alike share one. */
  panels: DevicePanel[];
  /** The hub's clock when they were made. */
  at?: number;
}

export interface DeviceCard {
  device_id: string;
  device_name: string;
  room: string | null;
  online: boolean;
  virtual: boolean;
  state: DeviceState;
  /** Those of `on`, `offline` and `low_battery` that fit it, if any does. */
  glances?: string[];
  /** A place in `panels`. */
  panel: number;
}

/** What to draw for a device. Its words are ready to show. */
export interface DevicePanel {
  kind: string;
  status?: string;
  /** Whether the status is any but the resting one. */
  is_active: boolean;
  controls: DeviceControl[];
  /** In rows. */
  buttons: ActionButton[][];
  readings: StateField[];
}

export interface StateField {
  property: string;
  label: string;
  unit: string;
  /** The values that have a word. For a colour, a few to offer. */
  options: LabelledValue[];
}

export interface LabelledValue {
  value: string | boolean;
  label: string;
}

/** To set it, call `control_device` with `action`, and with the new value under the name `argument`. */
export interface DeviceControl extends StateField {
  type: 'slider' | 'number' | 'choice' | 'boolean' | 'text' | 'color';
  action: string;
  argument: string;
  range?: Range;
  max_length?: number;
}

export interface ActionButton {
  action: string;
  label: string;
}

/** Such as `Set` and `Mode Cool, Temperature 26`. */
export interface CommandWords {
  action: string;
  values: string;
}

export interface ApprovalRequest {
  device_id: string;
  device_name: string;
  room?: string;
  action: string;
  value?: number;
  mode?: string;
  /** Show a person all of them. */
  settings?: DeviceState;
  /** The name of the token that asked. */
  caller: string;
}

export interface CallerInfo {
  name: string;
  role: Role;
}

/** `args` holds a tool's or a prompt's arguments, or the variables of a resource's template. */
export type Handler = (args: Record<string, Object>, caller: CallerInfo) => Promise<Object>;

interface Offer {
  name: string;
  description?: string;
  /** The lowest role that may use it. Default `operator`. */
  role?: Role;
  /** Default 30000. */
  timeoutMs?: number;
}

export interface ToolDefinition extends Offer {
  /** A JSON Schema of type `object`, or its JSON text. Arguments are checked against it. */
  inputSchema: Record<string, Object> | string;
  annotations?: Record<string, boolean>;
}

export interface ResourceDefinition extends Offer {
  /** Whole segments may be variables, as in `app://notes/{id}`. */
  uri: string;
  mimeType?: string;
}

export interface PromptArgument {
  name: string;
  description?: string;
  required?: boolean;
}

export interface PromptDefinition extends Offer {
  arguments?: PromptArgument[];
}

/** A board as the device manager knows it. */
export interface NearbyBoard {
  id: string;
  name: string;
}

export interface ListenOptions {
  /** `HOST:PORT`, or a port alone for loopback. Default `8765`. */
  address?: string;
  /** Names that the hub is reached by. Addresses and `localhost` are always allowed. */
  allowedHosts?: string[];
  /** Web pages that may call it, beside its own. */
  allowedOrigins?: string[];
  /** Tool calls a minute for each token; 0 is no limit. Default 60. */
  rateLimit?: number;
  /** Paths of PEM files; together they make it HTTPS. They are read again when they change. */
  tlsCert?: string;
  tlsKey?: string;
  /** With `oauthAudience`: the identity provider whose JWTs are accepted. */
  oauthIssuer?: string;
  /** What a JWT must name: the hub's public `/mcp` URL, or a client id. */
  oauthAudience?: string;
  /** Where the provider's keys are. Default: what its metadata says. */
  oauthJwksUrl?: string;
  /** The hub's public `/mcp` URL, where the audience is a client id. */
  oauthResource?: string;
  /** What a client must put before a scope when it asks the provider, such as `api://ID/`. */
  oauthScopePrefix?: string;
  /** Path of a PEM file with the provider's private authority, or its self-signed certificate. */
  oauthCaFile?: string;
}

export interface XiaozhiOptions {
  /** The MCP endpoint from xiaozhi's console, `ws://` or `wss://`. It is a secret. */
  url: string;
  /** Path of a PEM file with the endpoint's private authority, or its self-signed certificate. */
  caFile?: string;
  /** Tool calls a minute, of all boxes together; 0 is no limit. Default 60. */
  rateLimit?: number;
}

export interface XiaozhiStatus {
  /** While it is `down`, the bridge goes on dialling. */
  state: 'off' | 'connecting' | 'connected' | 'down';
  cause?: 'unreachable' | 'tls' | 'not_an_endpoint' | 'rejected' | 'closed' | 'lost';
  /** The cause in English, with what to do. It holds nothing of the address. */
  message?: string;
}

/** With `rooms` or `devices`, a token reaches only those. */
export interface TokenGrant {
  role: Role;
  rooms?: string[];
  devices?: string[];
}

export interface TokenInfo extends TokenGrant {
  name: string;
  created: string;
}

/** Any OpenAI-compatible server. */
export interface AssistantOptions {
  /** Such as `http://192.168.1.5:11434/v1`. With a key and no address, it is OpenAI's. */
  baseUrl?: string;
  apiKey?: string;
  /** With this empty and no server, the rules answer alone, and the speech server may still be set. */
  model: string;
  /** When the rules answer: before the model, only while it cannot be reached (the default), or never. */
  rules?: 'first' | 'fallback' | 'off';
  /** The text of a JSON object to add to each chat request, such as `{"enable_thinking": false}`. */
  extraBody?: string;
  /** Another server for speech. Default: the model's, with its key. */
  speechUrl?: string;
  speechKey?: string;
  /** Default `whisper-1`. */
  recognitionModel?: string;
  /** Default `tts-1`. */
  speechModel?: string;
  /** Default `alloy`. */
  voice?: string;
  /** The text of an `mcpServers` file: HTTP servers whose tools the model may use too. */
  servers?: string;
}

/** A command that the model gave, as it really ended. */
export interface CommandOutcome extends ToolResult {
  tool: string;
  action?: string;
}

export interface AssistantReply {
  /** The rules' reply, which is true, or the model's own words, which may be wrong. */
  response: string;
  understood_by?: 'rules' | 'model';
  /** Why the rules did not do all of it, such as `not_understood` or `ambiguous_device`. */
  code?: string;
  /** Why the rules answered in the model's place. */
  model_error?: string;
  tool_calls: number;
  /** Requests to the model. */
  iterations: number;
  latency_ms: number;
  outcomes: CommandOutcome[];
  /** What was left undone, whatever the model says. From the rules it is the response again. */
  notice?: string;
  /** Why there is no whole answer. Commands may have run all the same. */
  error?: string;
  /** The response, or an apology where there is none, and then the notice: what to say aloud. */
  spoken: string;
}

/** One channel of 16-bit little-endian samples. */
export interface Audio {
  sampleRate: number;
  pcm: Uint8Array;
}

/** MCPBridge is one, over the endpoint's audio routes. An offline engine is another. */
export interface SpeechEngine {
  recognize(audio: Audio): Promise<string>;
  synthesize(text: string): Promise<Audio>;
}
