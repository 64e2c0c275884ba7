export { VIEW_MIME_TYPE } from "./mime.ts";
export { View, type ViewProps } from "./react/View.tsx";
