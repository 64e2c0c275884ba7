// An open tab knows one port and one token, so a restarted command has to use them again.
import { randomBytes } from "node:crypto";
import { mkdir, readFile, realpath, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import { digest } from "./routes.ts";

export interface Address {
  /** Known only to the page that the command opens, and not to other users of this machine. */
  token: string;
  port?: number;
  /** The `--port` that led to `port`. */
  requestedPort?: number;
}

async function recordOf(notebook: string): Promise<string> {
  const { XDG_STATE_HOME, LOCALAPPDATA } = process.env;
  const state = XDG_STATE_HOME || LOCALAPPDATA || path.join(homedir(), ".local/state");
  // A link to the notebook from another folder serves other files, so it gets another token.
  const file = path.join(await realpath(path.dirname(notebook)), path.basename(notebook));
  return path.join(state, "halfstep", `${digest(file).toString("hex")}.json`);
}

/** Where this notebook was last served, or else a new token. */
export async function recallAddress(notebook: string): Promise<Address> {
  try {
    const address = JSON.parse(await readFile(await recordOf(notebook), "utf8")) as Address;
    if (/^[\w-]{24}$/.test(address.token)) return address;
  } catch {
    // It has not been served before.
  }
  return { token: randomBytes(18).toString("base64url") };
}

export async function rememberAddress(notebook: string, address: Address): Promise<void> {
  const record = await recordOf(notebook);
  await mkdir(path.dirname(record), { recursive: true, mode: 0o700 });
  await writeFile(record, JSON.stringify(address), { mode: 0o600 });
}
