// The errors that platform calls raise.

export const Code = Object.freeze({
  NO_PERMISSION: 201,
  BAD_ARGUMENT: 401,
  DEVICE_MANAGER_FAILED: 11600101,
  DISCOVERY_UNAVAILABLE: 11600104,
  NOT_REVOKED: 12100012,
  OVER_LIMIT: 15100001,
  OPTIONS_CHANGED: 15100002,
  NOT_FOUND: 15100004,
  CLOSED: 15100005,
});

/**
 * @param {number | string} code
 * @param {string} message
 */
export const businessError = (code, message) => Object.assign(new Error(message), { code });

/** A failure that the store has no code for: both its code and its message are empty. */
export const unmappedError = () => businessError('', '');

/**
 * @param {unknown} condition
 * @param {string} requirement
 * @returns {asserts condition}
 */
export function checkArgument(condition, requirement) {
  if (!condition) throw businessError(Code.BAD_ARGUMENT, `Parameter error: ${requirement}`);
}
