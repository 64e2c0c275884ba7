// A browser may remember a failed `import()` until the page closes, and then it also fails every
// chunk that imports the same file. So the build sends each of the site's `import()`s here. If the
// browser refuses a chunk, it is fetched as text and imported from a blob, whose address is new.

/** How a minified chunk imports another. */
const STATIC_IMPORT = /\b(from|import)"(\.\/[\w.-]+\.js)"/g;

/** One address for each chunk, so that no module is evaluated twice. */
const addresses = new Map<string, Promise<string>>();

async function copyToBlob(url: string): Promise<string> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  const code = await response.text();
  const imported = new Map<string, string>();
  for (const [, , chunk] of code.matchAll(STATIC_IMPORT)) {
    imported.set(chunk, await workingAddress(chunk));
  }
  const linked = code
    .replace(
      STATIC_IMPORT,
      (_, keyword: string, chunk: string) => `${keyword}"${imported.get(chunk)}"`,
    )
    .replaceAll("import.meta.url", JSON.stringify(url));
  return URL.createObjectURL(new Blob([linked], { type: "text/javascript" }));
}

async function findAddress(url: string): Promise<string> {
  try {
    await import(/* @vite-ignore */ url);
    return url;
  } catch {
    const blob = await copyToBlob(url);
    await import(/* @vite-ignore */ blob);
    return blob;
  }
}

function workingAddress(chunk: string): Promise<string> {
  let address = addresses.get(chunk);
  if (address === undefined) {
    // All chunks lie in one folder.
    address = findAddress(new URL(chunk, import.meta.url).href);
    addresses.set(chunk, address);
    address.catch(() => addresses.delete(chunk));
  }
  return address;
}

async function importChunk(chunk: string): Promise<unknown> {
  const address = await workingAddress(chunk).catch((cause: unknown) => {
    throw new Error("A part of Halfstep did not load. Check the connection and try again.", {
      cause,
    });
  });
  return import(/* @vite-ignore */ address);
}

Object.assign(globalThis, { halfstepImport: importChunk });
