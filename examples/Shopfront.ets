// Devices of an app's own, on any board: a sign that shows text, a doorbell and a slow shutter.
import { DeviceCommand, DeviceDescription, DeviceRun, DeviceState, Happening, MCPBridge, PropertyDescription } from 'harmony-mcp';

/** What the app has for reaching its hardware: a serial port, say. */
export interface Hardware {
  show(text: string, color: string): Promise<void>;
  blink(): Promise<void>;
  onButton(listener: (isDown: boolean) => void): void;
  /** How far open the shutter is, from 0 to 100. */
  shutterPosition(): number;
  /** Resolves when the shutter has moved by `change`. */
  nudgeShutter(change: number): Promise<void>;
}

const SIGN_PROPERTIES: Record<string, PropertyDescription> = {
  'text': { type: 'text', name: '文字', max_length: 32 },
  'color': { type: 'color' }
};
const SIGN_AT_FIRST: DeviceState = { 'text': '', 'color': '#ffffff' };
const SIGN: DeviceDescription = {
  id: 'sign', kind: 'custom', name: '门牌', room: '门口', properties: SIGN_PROPERTIES, actions: ['blink'], state: SIGN_AT_FIRST
};
const BELL: DeviceDescription = { id: 'bell', kind: 'button', name: '门铃', room: '门口', events: ['press', 'release'] };
const SHUTTER_STEP = 10;

/** Run this on the board that the hardware is wired to. */
export async function attachShopfront(bridge: MCPBridge, hardware: Hardware): Promise<void> {
  // The target holds every property, whichever of them the command names.
  await bridge.registerDevice(SIGN, (command: DeviceCommand) =>
    command.action === 'blink' ? hardware.blink() : hardware.show(command.target['text'] as string, command.target['color'] as string));

  await bridge.registerDevice(BELL, async () => {});
  hardware.onButton((isDown: boolean) => bridge.reportEvent('bell', isDown ? 'press' : 'release'));

  const shutter = new Shutter(hardware);
  await bridge.registerDevice({ id: 'shutter', kind: 'curtain', name: '卷帘', room: '门口', state: shutter.state() },
    (command: DeviceCommand, run: DeviceRun) => shutter.carryOut(command, run));
}

/** Run this on the hub. */
export function greetVisitors(hub: MCPBridge): Promise<void> {
  return hub.onHappening(async (happening: Happening) => {
    if (happening.device_id === 'bell' && happening.event === 'press') {
      const args: Record<string, Object> = { 'device_id': 'sign', 'action': 'set_text', 'value': '请稍候' };
      await hub.controlWithConfirm(args);
    }
  });
}

class Shutter {
  private readonly hardware: Hardware;
  private step: Promise<void> = Promise.resolve();

  constructor(hardware: Hardware) {
    this.hardware = hardware;
  }

  state(): DeviceState {
    return { 'position': this.hardware.shutterPosition() };
  }

  async carryOut(command: DeviceCommand, run: DeviceRun): Promise<DeviceState> {
    // A command that this one has interrupted may be in the middle of a step.
    await this.step.catch((): void => {});
    const goal = command.action === 'stop' ? this.hardware.shutterPosition() : command.target['position'] as number;
    while (this.hardware.shutterPosition() !== goal && !run.isInterrupted) {
      const distance = goal - this.hardware.shutterPosition();
      this.step = this.hardware.nudgeShutter(Math.max(-SHUTTER_STEP, Math.min(SHUTTER_STEP, distance)));
      await this.step;
      await run.underWay(this.state());
    }
    return this.state();
  }
}
