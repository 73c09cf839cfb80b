import { common } from '@kit.AbilityKit';
import { fileIo, picker } from '@kit.CoreFileKit';
import { failure } from './Device';

/** One byte past the library's limit, which is enough for it to refuse a larger file. */
const MOST_BYTES = 8 * 1024 * 1024 + 1;

export interface PickedFile {
  name: string;
  content: Uint8Array;
}

export async function exists(path: string): Promise<boolean> {
  try {
    return await fileIo.access(path);
  } catch (thrown) {
    throw failure(`looking for ${path}`, thrown);
  }
}

export async function readBytes(path: string): Promise<Uint8Array> {
  try {
    const file = await fileIo.open(path, fileIo.OpenMode.READ_ONLY);
    try {
      const buffer = new ArrayBuffer(Math.min((await fileIo.stat(file.fd)).size, MOST_BYTES));
      return new Uint8Array(buffer, 0, await fileIo.read(file.fd, buffer));
    } finally {
      await fileIo.close(file);
    }
  } catch (thrown) {
    throw failure(`reading ${path}`, thrown);
  }
}

/** Whole or not at all, since a board loses power without warning. */
export async function replaceFile(path: string, content: Uint8Array): Promise<void> {
  try {
    const draft = await fileIo.open(`${path}.new`, fileIo.OpenMode.WRITE_ONLY | fileIo.OpenMode.CREATE | fileIo.OpenMode.TRUNC);
    try {
      if (await fileIo.write(draft.fd, content.slice().buffer) < content.length) {
        throw new Error('the disk is full');
      }
      await fileIo.fsync(draft.fd);
    } finally {
      await fileIo.close(draft);
    }
    await fileIo.rename(`${path}.new`, path);
  } catch (thrown) {
    throw failure(`${path} was not saved`, thrown);
  }
}

/** Undefined if the person chose none. */
export async function pickFile(context: common.Context): Promise<PickedFile | undefined> {
  const uris = await new picker.DocumentViewPicker(context).select({ maxSelectNumber: 1 });
  if (uris.length === 0) {
    return undefined;
  }
  return { name: decodeURIComponent(uris[0].slice(uris[0].lastIndexOf('/') + 1)), content: await readBytes(uris[0]) };
}
