import { util } from '@kit.ArkTS';
import { fileIo } from '@kit.CoreFileKit';
import { AssistantOptions } from 'harmony-mcp';
import { exists, readBytes, replaceFile } from '../platform/Files';

const VERSION = 1;
export const HOME_NAME = 'home.json5';

/** `demo` is a hub that hosts the demo home by itself. */
export type Part = 'hub' | 'node' | 'demo';
export type Reach = 'off' | 'loopback' | 'lan';

export class Stored {
  version: number = VERSION;
  /** Unset until the first start is over. */
  part?: Part = undefined;
  boardId: string = '';
  /** A node's, from its hub. */
  joinCode?: string = undefined;
  reach: Reach = 'off';
  port: number = 8765;
  assistant?: AssistantOptions = undefined;
  xiaozhiUrl?: string = undefined;
}

/** What survives a restart: `settings.json` and the home file, in the app's own folder. */
export class Settings {
  current: Stored = new Stored();
  private readonly file: string;
  private readonly homeFile: string;
  private saving: Promise<void> = Promise.resolve();

  constructor(folder: string) {
    this.file = `${folder}/settings.json`;
    this.homeFile = `${folder}/${HOME_NAME}`;
  }

  async load(): Promise<void> {
    if (!await exists(this.file)) {
      return;
    }
    try {
      const stored = JSON.parse(await fileIo.readText(this.file)) as Stored;
      if (stored.version !== VERSION) {
        throw new Error(`it has version ${stored.version} and this release reads version ${VERSION}`);
      }
      this.current = stored;
    } catch (thrown) {
      // A parser's message may quote the file, which holds keys.
      throw new Error(`settings.json: ${thrown instanceof SyntaxError ? 'it is damaged' : thrown.message}`);
    }
  }

  /** The change takes effect only once it is on disk. */
  change(edit: (stored: Stored) => void): Promise<void> {
    const save = async (): Promise<void> => {
      const changed = JSON.parse(JSON.stringify(this.current)) as Stored;
      edit(changed);
      await replaceFile(this.file, new util.TextEncoder().encodeInto(JSON.stringify(changed)));
      this.current = changed;
    };
    this.saving = this.saving.then(save, save);
    return this.saving;
  }

  async home(): Promise<Uint8Array | undefined> {
    return await exists(this.homeFile) ? readBytes(this.homeFile) : undefined;
  }

  saveHome(content: Uint8Array): Promise<void> {
    return replaceFile(this.homeFile, content);
  }
}
