// Jupyter's messages as ZeroMQ frames: routing ids, a delimiter, a signature and four JSON parts.
import { createHmac, getHashes, randomUUID, timingSafeEqual } from "node:crypto";
import { isRecord } from "@halfstep/kernel/notebook";

export const PROTOCOL_VERSION = "5.3";
const DELIMITER = Buffer.from("<IDS|MSG>");
const REMEMBERED_SIGNATURES = 2 ** 16;

export type Content = Record<string, unknown>;
export type Publish = (type: string, content: Content) => void;

export interface Message {
  /** The way back to the sender. */
  route: Buffer[];
  type: string;
  header: Content;
  content: Content;
}

type Frame = Buffer | string;

export class Wire {
  private readonly session = randomUUID();
  private readonly key: string;
  private readonly hash: string;
  private readonly seen = new Set<string>();

  /** An empty key turns signing off, as the protocol says. */
  constructor(key: string, scheme = "hmac-sha256") {
    [this.key, this.hash] = [key, scheme.replace(/^hmac-/, "")];
    if (key !== "" && !getHashes().includes(this.hash)) {
      throw new Error(`The signature scheme "${scheme}" is not known.`);
    }
  }

  encode(route: readonly Frame[], type: string, content: Content, parent: Content = {}): Frame[] {
    const header = {
      msg_id: randomUUID(),
      msg_type: type,
      session: this.session,
      username: "halfstep",
      date: new Date().toISOString(),
      version: PROTOCOL_VERSION,
    };
    const parts = [header, parent, {}, content].map(toJson);
    return [...route, DELIMITER, this.sign(parts), ...parts];
  }

  /** Throws for a message that is malformed, forged or sent a second time. */
  decode(frames: readonly Buffer[]): Message {
    const start = frames.findIndex((frame) => frame.equals(DELIMITER));
    const [signature, ...parts] = frames.slice(start + 1, start + 6);
    if (start < 0 || parts.length < 4) throw new Error("It has too few parts.");
    if (this.key !== "") this.verify(signature, parts);
    const [header, , , content] = parts.map((part): unknown => JSON.parse(part.toString()));
    if (!isRecord(header) || typeof header.msg_type !== "string" || !isRecord(content)) {
      throw new Error("It has no type or no content.");
    }
    return { route: frames.slice(0, start), type: header.msg_type, header, content };
  }

  private sign(parts: readonly Frame[]): string {
    if (this.key === "") return "";
    const hmac = createHmac(this.hash, this.key);
    for (const part of parts) hmac.update(part);
    return hmac.digest("hex");
  }

  private verify(signature: Buffer, parts: readonly Frame[]): void {
    const expected = this.sign(parts);
    if (
      signature.length !== expected.length ||
      !timingSafeEqual(signature, Buffer.from(expected))
    ) {
      throw new Error("Its signature is wrong.");
    }
    if (this.seen.has(expected)) throw new Error("It has been sent before.");
    this.seen.add(expected);
    if (this.seen.size > REMEMBERED_SIGNATURES) this.seen.delete(this.seen.values().next().value!);
  }
}

/** Python reads half a surrogate pair, and then cannot write the notebook as UTF-8. */
function toJson(part: Content): string {
  return JSON.stringify(part, (_, value: unknown) =>
    typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\uFFFD") : value,
  );
}
