import type { Plugin } from "vite";

/** Serves a file that the build writes into the site, made afresh for each request. */
export function servedInDev(
  file: string,
  type: string,
  make: () => string | Promise<string>,
): Plugin["configureServer"] {
  return (server) => {
    server.middlewares.use(`/${file}`, async (_, response, next) => {
      try {
        response.setHeader("content-type", type).end(await make());
      } catch (error) {
        next(error);
      }
    });
  };
}

/** The page fetches its notebooks, so Vite does not know by itself that they are part of it. */
export function reloadOnNotebookChange(): Plugin {
  return {
    name: "halfstep:reload-on-notebook-change",
    handleHotUpdate({ file, server }) {
      if (/\.ipynb$|lessons\/index\.json$/.test(file)) server.ws.send({ type: "full-reload" });
    },
  };
}
