import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import sirv from "sirv";
import { FILE_PARAMETER, FILE_ROUTE } from "@halfstep/kernel/local-file";
import { readNotebook, reasonOf } from "../disk.ts";
import { FileRoute, type Reply } from "./file-route.ts";

/** Fixed, because a browser keeps saved notebooks by port. */
export const DEFAULT_PORT = 8754;
const SPARE_PORTS = 20;

export interface ServeOptions {
  /** The folder of the built playground. */
  site: string;
  port?: number;
  notebook?: string;
}

export interface Playground {
  url: string;
  port: number;
  close(): Promise<void>;
}

function send(response: ServerResponse, { status, body, headers }: Reply): void {
  const type = "text/plain; charset=utf-8";
  response.writeHead(status, { "content-type": type, "cache-control": "no-store", ...headers });
  response.end(body);
}

async function listen(server: Server, port: number, spares: number): Promise<number> {
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
    return (server.address() as AddressInfo).port;
  } catch (error) {
    const taken = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
    if (taken && spares > 0) return listen(server, port + 1, spares - 1);
    const message = `Cannot use port ${port}: ${reasonOf(error)} Choose another with --port.`;
    throw new Error(message, { cause: error });
  }
}

export async function servePlayground({ site, port, notebook }: ServeOptions): Promise<Playground> {
  if (notebook !== undefined) await readNotebook(notebook);
  if (!existsSync(path.join(site, "index.html"))) {
    throw new Error(`The playground has not been built: ${site} has no index.html.`);
  }
  const route = notebook === undefined ? undefined : new FileRoute(notebook);
  // It lists the site's files once, and serves nothing that is not on that list.
  const serveSite = sirv(site, {
    etag: true,
    setHeaders(response, file) {
      response.setHeader("cache-control", "no-cache");
      // A page of another origin needs this to load the widget's script as a module.
      if (file === "/embed.js") response.setHeader("access-control-allow-origin", "*");
    },
  });

  const server = createServer((request, response) => {
    response.setHeader("x-content-type-options", "nosniff");
    // The page's address holds the token.
    response.setHeader("referrer-policy", "same-origin");
    // Another site can point its own name at 127.0.0.1, and would then be of the same origin.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(request.headers.host ?? "")) {
      send(response, { status: 403, body: "This server answers at 127.0.0.1 and localhost." });
    } else if (route && request.url === `/${FILE_ROUTE}`) {
      void route.answer(request).then((reply) => send(response, reply));
    } else if (request.method === "GET" || request.method === "HEAD") {
      serveSite(request, response);
    } else send(response, { status: 405, headers: { allow: "GET, HEAD" } });
  });

  const actual = await listen(server, port ?? DEFAULT_PORT, port === undefined ? SPARE_PORTS : 0);
  return {
    url: `http://127.0.0.1:${actual}/${route ? `?${FILE_PARAMETER}=${route.token}` : ""}`,
    port: actual,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
