export * as errors from "./numeric/errors.ts";
