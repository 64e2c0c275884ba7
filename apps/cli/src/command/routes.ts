import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { buffer } from "node:stream/consumers";
import { reasonOf } from "../disk.ts";

const MAX_MEGABYTES = 256;

export interface Reply {
  status: number;
  body?: string | Uint8Array;
  headers?: OutgoingHttpHeaders;
}

type Handler = (request: IncomingMessage, query: URLSearchParams) => Promise<Reply>;

/** A handler for each HTTP method that the route takes. */
export type Route = Partial<Record<string, Handler>>;

/** The request itself is at fault. */
export class RequestError extends Error {
  readonly status: number;

  constructor(message: string, status = 400) {
    super(message);
    this.status = status;
  }
}

export function digest(contents: string | Uint8Array): Buffer {
  return createHash("sha256").update(contents).digest();
}

export async function bodyOf(request: IncomingMessage): Promise<Buffer> {
  if (Number(request.headers["content-length"]) <= MAX_MEGABYTES * 2 ** 20) return buffer(request);
  throw new RequestError(`A notebook may have up to ${MAX_MEGABYTES} MB.`, 413);
}

/** The token is taken from a header alone, so no link, picture or frame can load a route. */
function isFromOwnPage({ headers }: IncomingMessage, token: string): boolean {
  const { authorization = "", origin, host } = headers;
  const knowsToken = timingSafeEqual(digest(authorization), digest(`Bearer ${token}`));
  return knowsToken && (origin === undefined || origin === `http://${host}`);
}

export async function answer(
  request: IncomingMessage,
  route: Route,
  token: string,
): Promise<Reply> {
  if (!isFromOwnPage(request, token)) {
    return { status: 403, body: "Open the address that the halfstep command printed." };
  }
  const handler = route[request.method!];
  if (!handler) return { status: 405, headers: { allow: Object.keys(route).join(", ") } };
  try {
    return await handler(request, new URL(request.url!, "http://localhost").searchParams);
  } catch (error) {
    if (error instanceof RequestError) return { status: error.status, body: error.message };
    // Not 404, which is what a command that serves no notebook answers.
    const isMissing = /^(ENOENT|ENOTDIR)$/.test((error as NodeJS.ErrnoException).code ?? "");
    return { status: isMissing ? 410 : 500, body: reasonOf(error) };
  }
}
