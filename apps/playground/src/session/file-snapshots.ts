// A dropped file can no longer be read once it has changed on the disk, so a copy stands in for it.

const snapshots = new WeakMap<File, Promise<File>>();

export function snapshotOf(file: File): Promise<File> {
  if (!snapshots.has(file)) {
    const copy = file.arrayBuffer().then((bytes) => new File([bytes], file.name));
    snapshots.set(file, copy);
    copy.catch(() => snapshots.delete(file));
  }
  return snapshots.get(file)!;
}

/** Reads the file's snapshot if it has one. A file too large to be saved has none. */
export async function readBytes(file: File): Promise<Uint8Array> {
  const readable = (await snapshots.get(file)) ?? file;
  return new Uint8Array(await readable.arrayBuffer());
}
