export { VIEW_MIME_TYPE } from "./mime.ts";
export * from "./react/components.tsx";
export type * from "./react/props.ts";
export { View, type ViewProps } from "./react/View.tsx";
