// Keeps the whole site for offline use. The build puts `RELEASE` and `FILES` before this text.
/* global RELEASE, FILES */

const SCOPE = self.registration.scope;
const PREFIX = `halfstep ${SCOPE} `;
const CACHE = PREFIX + RELEASE;
/** After this long, a slow network gives way to the stored copy. */
const PATIENCE_MS = 4000;

/** A file under assets/ has its contents' hash in its name, so a stored copy is never out of date. */
const isHashed = (file) => file.startsWith("assets/");

async function store() {
  const cache = await caches.open(CACHE);
  await Promise.all(
    FILES.map(async (file) => {
      const url = SCOPE + file;
      const known = isHashed(file) ? await caches.match(url) : undefined;
      const response =
        known ?? (await fetch(url, { cache: isHashed(file) ? "default" : "no-cache" }));
      if (!response.ok) throw new Error(`${file}: ${response.status}`);
      // Some hosts redirect index.html, and a redirected response cannot answer a navigation.
      await cache.put(url, response.redirected ? new Response(response.body, response) : response);
    }),
  );
  await self.skipWaiting();
}

async function tidy() {
  // The release before this one stays, since a tab that is still open may ask for its scripts.
  const older = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all(older.slice(0, -1).map((name) => caches.delete(name)));
  await self.clients.claim();
}

async function fromCacheFirst(request) {
  return (await caches.match(request, { ignoreVary: true })) ?? fetch(request);
}

async function fromNetworkFirst(request, file) {
  const stored = await caches.match(SCOPE + file, { cacheName: CACHE, ignoreVary: true });
  const fresh = fetch(request, { cache: "no-cache" });
  if (stored === undefined) return fresh;
  const late = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS, stored));
  const usable = fresh.then(
    (response) => (response.status >= 500 ? stored : response),
    () => stored,
  );
  return Promise.race([usable, late]);
}

self.addEventListener("install", (event) => event.waitUntil(store()));
self.addEventListener("activate", (event) => event.waitUntil(tidy()));
self.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method !== "GET" || !request.url.startsWith(SCOPE)) return;
  const file = request.url.slice(SCOPE.length).replace(/[?#].*/, "") || "index.html";
  if (isHashed(file)) event.respondWith(fromCacheFirst(request));
  else if (FILES.includes(file)) event.respondWith(fromNetworkFirst(request, file));
});
