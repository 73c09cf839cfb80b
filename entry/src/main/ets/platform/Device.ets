import { abilityAccessCtrl, common, Permissions } from '@kit.AbilityKit';
import { BusinessError, deviceInfo } from '@kit.BasicServicesKit';
import { connection } from '@kit.NetworkKit';
import { hilog } from '@kit.PerformanceAnalysisKit';

const LOG_DOMAIN = 0x4d43;
const IPV4 = 1;

export function log(text: string): void {
  hilog.info(LOG_DOMAIN, 'harmony-mcp', '%{public}s', text);
}

/** The platform's errors do not say what was being done, and some have only a code. */
export function failure(doing: string, thrown: BusinessError): Error {
  return new Error(`${doing}: ${thrown.message || thrown.code}`);
}

export function describeSystem(): string {
  return `${deviceInfo.productModel}, ${deviceInfo.osFullName}, API ${deviceInfo.sdkApiVersion}, ${deviceInfo.abiList}`;
}

/** This board's address on the home network, if it is on one. */
export async function ownAddress(): Promise<string | undefined> {
  try {
    const network = await connection.getDefaultNet();
    if (network.netId === 0) {
      return undefined;
    }
    const links = (await connection.getConnectionProperties(network)).linkAddresses;
    return links.find((link): boolean => (link.address.family ?? IPV4) === IPV4)?.address.address;
  } catch (thrown) {
    log(failure('reading the network address', thrown).message);
    return undefined;
  }
}

/** The system shows its own dialogue only once. After a refusal, this opens its settings instead. */
export async function insistOn(context: common.Context, permission: Permissions): Promise<boolean> {
  try {
    const manager = abilityAccessCtrl.createAtManager();
    const granted = abilityAccessCtrl.GrantStatus.PERMISSION_GRANTED;
    const asked = await manager.requestPermissionsFromUser(context, [permission]);
    if (asked.authResults[0] === granted || asked.dialogShownResults?.[0]) {
      return asked.authResults[0] === granted;
    }
    return (await manager.requestPermissionOnSetting(context, [permission]))[0] === granted;
  } catch (thrown) {
    throw failure(`asking for ${permission}`, thrown);
  }
}
