import type { HostAnswer, HostRequest } from "../protocol.ts";
import type { FileSource } from "./types.ts";

const NAMES_IN_A_MESSAGE = 10;

async function readFile(name: string, files: FileSource | undefined): Promise<Uint8Array> {
  const contents = await files?.read(name);
  if (contents !== undefined) return contents;
  const names = ((await files?.list()) ?? []).slice(0, NAMES_IN_A_MESSAGE);
  const others = names.length > 0 ? `There are: ${names.join(", ")}.` : "There are no files.";
  throw new Error(`There is no file named "${name}". ${others}`);
}

async function loadMnist(): Promise<string> {
  try {
    return (await import("virtual:halfstep/mnist")).default;
  } catch (cause) {
    throw new Error("MNIST could not be loaded. Check the connection and run the cell again.", {
      cause,
    });
  }
}

async function fetchFor(request: HostRequest, files: FileSource | undefined): Promise<unknown> {
  if (request.kind === "mnist") return loadMnist();
  if (request.kind === "file" && request.isOptional) {
    return files ? files.read(String(request.name)) : null;
  }
  if (request.kind === "file") return readFile(String(request.name), files);
  return [...((await files?.list()) ?? [])];
}

export function answer(request: HostRequest, files: FileSource | undefined): Promise<HostAnswer> {
  return fetchFor(request, files).then(
    (value) => ({ value }),
    (error: unknown) => ({ error: error instanceof Error ? error.message : String(error) }),
  );
}
