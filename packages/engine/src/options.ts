// How the other workspaces check their callers' options, without loading the engine. Not published.
export { isPlainObject } from "./numeric/describe.ts";
export { checkBoolean, readOptions, readShortOptions } from "./numeric/options.ts";
