// The kernel for our own hosts. `published.ts` is the part that users get.
export { startKernel } from "./client/client.ts";
export type * from "./client/types.ts";
export type * from "./outputs.ts";
export type { BackendName, BackendState, Lookup } from "./protocol.ts";
export type * from "./types.ts";
export * from "./widgets.ts";
