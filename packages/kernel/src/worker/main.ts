export { startInBrowser } from "./browser.ts";
export { startInNode } from "./node.ts";
