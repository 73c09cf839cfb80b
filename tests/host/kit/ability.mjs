// @kit.AbilityKit: the app's context, and asking the user for permissions.
import { Code, businessError, checkArgument } from './errors.mjs';

/**
 * @import { App } from './app.mjs'
 * @import { Board } from './board.mjs'
 */

export const DATASYNC_PERMISSION = 'ohos.permission.DISTRIBUTED_DATASYNC';

export const MICROPHONE_PERMISSION = 'ohos.permission.MICROPHONE';
const USER_GRANTED = [DATASYNC_PERMISSION, MICROPHONE_PERMISSION];
const GrantStatus = Object.freeze({ PERMISSION_DENIED: -1, PERMISSION_GRANTED: 0 });
const INVALID_REQUEST = 2;

/** @param {Board} board */
export const createContext = ({ bundleName, filesDir, locale }) =>
  Object.freeze({
    filesDir,
    resourceManager: Object.freeze({ getConfigurationSync: () => ({ locale }) }),
    abilityInfo: Object.freeze({ bundleName, name: 'EntryAbility' }),
    applicationInfo: Object.freeze({ name: bundleName }),
  });

/** @param {App} app */
export function abilityKit(app) {
  const { board } = app;

  /** @param {string} permission */
  function askUser(permission) {
    if (!USER_GRANTED.includes(permission)) return INVALID_REQUEST;
    if (board.userConsents) board.grantedPermissions.add(permission);
    else if (!board.grantedPermissions.has(permission)) board.refusedPermissions.add(permission);
    return statusOf(permission);
  }

  /** @param {string} permission */
  const showsDialogue = (permission) => !board.grantedPermissions.has(permission) && !board.refusedPermissions.has(permission);

  /** @param {string} permission */
  function statusOf(permission) {
    return board.grantedPermissions.has(permission) ? GrantStatus.PERMISSION_GRANTED : GrantStatus.PERMISSION_DENIED;
  }

  const createAtManager = () =>
    board.calls.watch({
      /**
       * @param {unknown} context
       * @param {string[]} permissions
       */
      requestPermissionsFromUser(context, permissions) {
        checkArgument(context === app.context, "the context must be the app's own");
        checkArgument(Array.isArray(permissions) && permissions.length > 0, 'the permissions must be a list');
        return app.inBackground(() => ({
          permissions: [...permissions],
          dialogShownResults: permissions.map(showsDialogue),
          authResults: permissions.map((permission) => (showsDialogue(permission) ? askUser(permission) : statusOf(permission))),
        }));
      },
      /** @type {(context: unknown, permissions: string[]) => Promise<number[]>} */
      requestPermissionOnSetting(context, permissions) {
        checkArgument(context === app.context, "the context must be the app's own");
        return app.inBackground(() => {
          if (permissions.some(showsDialogue)) throw businessError(Code.NOT_REVOKED, 'The permission has not been revoked by the user.');
          return permissions.map(askUser);
        });
      },
    });

  class UIAbility {
    context = app.context;
  }

  return { UIAbility, abilityAccessCtrl: Object.freeze({ GrantStatus, ...board.calls.watch({ createAtManager }) }) };
}
