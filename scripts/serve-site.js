// A plain file server for the built site, under a sub-path and with no special headers.
import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import sirv from "sirv";

const BASE = "/some/path/";
export const SITE_FOLDER = fileURLToPath(new URL("../dist/site", import.meta.url));

export async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => {
    server.closeAllConnections();
    return new Promise((resolve) => server.close(resolve));
  };
  return { server, origin: `http://127.0.0.1:${server.address().port}`, close };
}

/**
 * `extras` are served beside the site's own files, or in their place, by name. `holdBack` leaves
 * the requests that match a pattern unanswered until `release`.
 */
export async function serveSite() {
  const files = sirv(SITE_FOLDER, { etag: true, extensions: ["html"] });
  const extras = new Map();
  let held;
  const waiting = [];
  const { origin, close } = await listen(function answer(request, response) {
    if (held?.test(request.url)) return void waiting.push(() => answer(request, response));
    if (!request.url.startsWith(BASE)) return void response.writeHead(404).end();
    request.url = request.url.slice(BASE.length - 1);
    const name = request.url.slice(1).replace(/\?.*/, "") || "index.html";
    if (!extras.has(name)) return files(request, response);
    const types = { html: "text/html", js: "text/javascript" };
    response.writeHead(200, { "content-type": types[name.split(".").at(-1)] ?? "text/plain" });
    response.end(extras.get(name));
  });
  function release() {
    held = undefined;
    for (const answer of waiting.splice(0)) answer();
  }
  const holdBack = (pattern) => void (held = pattern);
  const released = () => new Promise((resolve) => (held ? waiting.push(resolve) : resolve()));
  return { url: origin + BASE, extras, holdBack, release, released, close };
}
