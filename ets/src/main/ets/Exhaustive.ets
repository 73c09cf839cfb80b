import { BridgeError } from './BridgeError';

/** The `default` of a `switch` over what Rust sends: it fails the type check while a kind has no `case`. */
export function unhandled(sent: never): never {
  throw new BridgeError('internal', `the native library sent ${JSON.stringify(sent)}`) as Error;
}
