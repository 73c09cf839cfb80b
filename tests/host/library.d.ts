// The part of ets/Index.ets that the host relies on. TypeScript proper cannot read .ets files.

export interface BridgeOptions {
  role?: 'hub' | 'node';
  boardId?: string;
  home?: string | Uint8Array;
  homeName?: string;
  timeoutMs?: number;
  dataDir?: string;
  virtualDevices?: VirtualDevices;
}

export interface Bridge {
  init(): Promise<void>;
  handleMCPCall(name: string, args?: unknown): Promise<Record<string, any>>;
  controlWithConfirm(args: unknown): Promise<boolean>;
  handleMessage(message: string | Uint8Array): Promise<string>;
  onMessage(listener: (text: string) => void): void;
  endMessages(): void;
  reportUnread(bytes: number): void;
  readResource(uri: string): Promise<string>;
  listen(options?: object): Promise<string>;
  close(): Promise<void>;
}

export interface VirtualDevices {
  startClock(): void;
  setFault(board: string, delayMs: number, failing: boolean): void;
}

export interface Library {
  MCPBridge: new (context?: unknown, options?: BridgeOptions) => Bridge;
  VirtualDevices: new (traceFile?: string) => VirtualDevices;
  listBoards(home?: string | Uint8Array, homeName?: string): Promise<string[]>;
}
