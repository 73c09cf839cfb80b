import { BusinessError } from '@kit.BasicServicesKit';

/** Every failure of the bridge. Match on `code`; the message is for people. */
export class BridgeError extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.name = 'BridgeError';
    this.code = code;
  }
}

/** The platform throws errors whose code and message may both be empty, and handlers may throw anything. */
export function describe(thrown: Object | undefined | null): string {
  if (thrown instanceof BridgeError && thrown.code === 'platform_error') {
    return thrown.message;
  }
  try {
    const error = thrown as BusinessError;
    return thrown instanceof Object ? `${error.code ?? ''} ${error.message ?? ''}`.trim() || 'no reason was given' : `${thrown}`;
  } catch (_) {
    return 'no reason was given';
  }
}

export function asBridgeError(thrown: Object | undefined | null, code: string): BridgeError {
  return thrown instanceof BridgeError ? thrown : new BridgeError(code, describe(thrown));
}

export function platformError(thrown: Object | undefined | null): BridgeError {
  return asBridgeError(thrown, 'platform_error');
}
