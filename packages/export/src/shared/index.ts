// What the notebook's page and an exported page must agree on. The first screen loads all of it.
export * from "./images.ts";
export { TOO_COMPLEX } from "./limits.ts";
export * from "./markdown.ts";
export * from "./policy.ts";
export * from "./rules.ts";
export * from "./standard-form.ts";
export * from "./text.ts";
