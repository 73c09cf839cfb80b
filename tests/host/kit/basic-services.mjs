// @kit.BasicServicesKit: clocks and what the board is. BusinessError is a type, with nothing to it at run time.

import fs from 'node:fs';

/** Not by Intl, whose tables would add 10 MiB to every measurement. */
function getTimezoneSync() {
  const linked = fs.existsSync('/etc/localtime') ? fs.realpathSync('/etc/localtime').split('/zoneinfo/')[1] : undefined;
  return process.env.TZ ?? linked ?? 'UTC';
}

/** @import { App } from './app.mjs' */

/** @param {App} app */
export function basicServicesKit({ board }) {
  const getTime = (inNanoseconds = false) => board.now() * (inNanoseconds ? 1e6 : 1);
  const getUptime = (/** @type {number} */ _type, inNanoseconds = false) => Math.floor(performance.now() * (inNanoseconds ? 1e6 : 1));
  return {
    systemDateTime: Object.freeze({ TimeType: { STARTUP: 0, ACTIVE: 1 }, getUptime, getTimezoneSync, ...board.calls.watch({ getTime }) }),
    deviceInfo: Object.freeze({ productModel: 'mocked board', osFullName: `Node ${process.version}`, sdkApiVersion: 13, abiList: process.arch }),
  };
}
