import { keepTrying } from "../loading/keep-trying.ts";

/** Asks again for the page's style sheets if they did not load, which no browser does by itself. */
export function restoreStyles(): void {
  if (getComputedStyle(document.documentElement).getPropertyValue("--paper") !== "") return;
  for (const failed of document.querySelectorAll<HTMLLinkElement>("link[rel=stylesheet]")) {
    // The whole address, since the notebook's `<base>` will change what a relative one means.
    const { href } = failed;
    void keepTrying(
      () =>
        new Promise((onload, onerror) => {
          const properties = { rel: "stylesheet", href, onload, onerror };
          failed.after(Object.assign(document.createElement("link"), properties));
        }),
    );
  }
}
