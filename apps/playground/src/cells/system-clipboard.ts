import type { Clipping, SystemClipboard } from "../session/clipboard.ts";

// Every browser lets a page write and read HTML, and only some a type of its own.
const ATTRIBUTE = "data-halfstep-cells";

function toHtml({ text, ipynb = "" }: Clipping): string {
  const block = Object.assign(document.createElement("pre"), { textContent: text });
  block.setAttribute(ATTRIBUTE, ipynb);
  return block.outerHTML;
}

export function readClipping(text: string, html: string): Clipping {
  const block = new DOMParser().parseFromString(html, "text/html").querySelector(`[${ATTRIBUTE}]`);
  return { text, ipynb: block?.getAttribute(ATTRIBUTE) ?? undefined };
}

async function read(): Promise<Clipping> {
  const [item] = await navigator.clipboard.read();
  const textOf = async (type: string): Promise<string> =>
    item.types.includes(type) ? (await item.getType(type)).text() : "";
  return readClipping(await textOf("text/plain"), await textOf("text/html"));
}

export function createSystemClipboard(): SystemClipboard {
  let mayHaveChanged = true;
  const noteChange = (): void => void (mayHaveChanged = true);
  const otherTabs = new BroadcastChannel("halfstep-clipboard");
  otherTabs.onmessage = noteChange;
  addEventListener("blur", noteChange);
  return {
    write(clipping) {
      const fill = (event: ClipboardEvent): void => {
        event.preventDefault();
        event.stopPropagation();
        event.clipboardData!.setData("text/plain", clipping.text);
        event.clipboardData!.setData("text/html", toHtml(clipping));
      };
      // Unlike `navigator.clipboard`, this works on plain HTTP and in another site's frame.
      addEventListener("copy", fill, true);
      document.execCommand("copy");
      removeEventListener("copy", fill, true);
      mayHaveChanged = false;
      otherTabs.postMessage("copied");
    },
    read: () => read().catch(() => undefined),
    mayHaveChanged: () => mayHaveChanged,
  };
}
