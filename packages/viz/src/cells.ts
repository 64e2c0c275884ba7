// What runs beside the cells. It needs no DOM and no React.
export { createViz, type Viz, type VizSession } from "./cells/create-viz.ts";
export type { MimeBundle, QueryHandler, VizHost } from "./cells/host.ts";
