import { readFile } from "node:fs/promises";
import { isIPv6 } from "node:net";
import type { Publisher, Router } from "zeromq";
import { reasonOf } from "../disk.ts";
import { isRecord } from "@halfstep/kernel/notebook";
import { type Content, type Message, Wire } from "./wire.ts";

type ZeroMq = typeof import("zeromq");
type Name = (typeof NAMES)[number];

const NAMES = ["shell", "control", "iopub", "stdin", "hb"] as const;
/** How long the last messages may take to leave, once the kernel has shut down. */
const LINGER_MS = 1_000;

export async function loadZeroMq(): Promise<ZeroMq> {
  try {
    return await import("zeromq");
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const fault =
      code === "ERR_MODULE_NOT_FOUND" ? "is not installed" : `fails to load (${message})`;
    const remedy = 'Run "npm install zeromq" where Halfstep is installed.';
    throw new Error(`Jupyter needs the package zeromq, which ${fault}. ${remedy}`, {
      cause: error,
    });
  }
}

async function readConnection(file: string): Promise<{ wire: Wire; addresses: string[] }> {
  try {
    const json: unknown = JSON.parse(await readFile(file, "utf8"));
    const { ip, key, transport = "tcp", signature_scheme, ...ports } = isRecord(json) ? json : {};
    if (typeof ip !== "string" || typeof key !== "string") {
      throw new Error('It needs an "ip" and a "key".');
    }
    const host = ip === "localhost" ? "127.0.0.1" : isIPv6(ip) ? `[${ip}]` : ip;
    const addresses = NAMES.map((name) => {
      const port = ports[`${name}_port`];
      if (typeof port !== "number") throw new Error(`It has no "${name}_port".`);
      return transport === "ipc" ? `ipc://${ip}-${port}` : `tcp://${host}:${port}`;
    });
    const scheme = typeof signature_scheme === "string" ? signature_scheme : undefined;
    return { wire: new Wire(key, scheme), addresses };
  } catch (error) {
    throw new Error(`Cannot use the connection file ${file}: ${reasonOf(error)}`, { cause: error });
  }
}

/** The kernel's five sockets. */
export class Channels {
  private readonly wire: Wire;
  private readonly sockets: Record<Exclude<Name, "iopub">, Router> & { iopub: Publisher };
  private readonly log: (text: string) => void;
  private sending: Promise<unknown> = Promise.resolve();

  private constructor(zeromq: ZeroMq, wire: Wire, log: (text: string) => void) {
    // With a high-water mark, a slow client would lose outputs, and perhaps the final "idle".
    const options = { linger: LINGER_MS, sendHighWaterMark: 0 };
    const router = (): Router => new zeromq.Router({ ...options, handover: true });
    const iopub = new zeromq.Publisher(options);
    this.sockets = { shell: router(), control: router(), stdin: router(), hb: router(), iopub };
    [this.wire, this.log] = [wire, log];
  }

  static async open(connectionFile: string, log: (text: string) => void): Promise<Channels> {
    const { wire, addresses } = await readConnection(connectionFile);
    const channels = new Channels(await loadZeroMq(), wire, log);
    for (const [index, name] of NAMES.entries()) {
      const socket = channels.sockets[name];
      const address = addresses[index];
      socket.ipv6 = address.includes("[");
      await socket.bind(address).catch(async ({ message }: Error) => {
        await channels.close();
        throw new Error(`Cannot listen at ${address}: ${message}.`);
      });
    }
    void channels.echoHeartbeats();
    return channels;
  }

  /** Calls `receive` with each valid request, until the channels close. */
  async listen(name: "shell" | "control", receive: (request: Message) => void): Promise<void> {
    for await (const frames of this.sockets[name]) {
      try {
        receive(this.wire.decode(frames));
      } catch (error) {
        this.log(`A message was ignored. ${(error as Error).message}`);
      }
    }
  }

  reply(name: "shell" | "control", { route, type, header }: Message, content: Content): void {
    this.send(name, this.wire.encode(route, type.replace(/request$/, "reply"), content, header));
  }

  publish(type: string, content: Content, parent?: Message): void {
    this.send("iopub", this.wire.encode([type], type, content, parent?.header));
  }

  async close(): Promise<void> {
    await this.sending;
    for (const name of NAMES) this.sockets[name].close();
  }

  private async echoHeartbeats(): Promise<void> {
    for await (const frames of this.sockets.hb) this.send("hb", frames);
  }

  /** In turn, because a socket refuses a message while it is writing another. */
  private send(name: Name, frames: (Buffer | string)[]): void {
    const socket = this.sockets[name];
    this.sending = this.sending
      .then(() => (socket.closed ? undefined : socket.send(frames)))
      .catch(({ message }: Error) => this.log(`A message could not be sent: ${message}.`));
  }
}
