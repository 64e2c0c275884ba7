// `halfstep/embed`. Importing it defines the element.
import { defineElement, HalfstepNotebook } from "./element.ts";
import { packagedPage } from "./packaged.ts";
import type { EventDetails } from "./types.ts";

export { HalfstepNotebook };
export type { CellResult, HalfstepNotebookEventMap, RunResult } from "./types.ts";

type Settings = Pick<
  HalfstepNotebook,
  | "src"
  | "site"
  | "loading"
  | "theme"
  | "backend"
  | "autorun"
  | "readOnly"
  | "hideCode"
  | "allowNetwork"
>;

interface NotebookProps extends Partial<Settings> {
  readonly?: boolean;
  "hide-code"?: boolean;
  "allow-network"?: boolean;
  ref?: { current: HalfstepNotebook | null } | ((element: HalfstepNotebook | null) => void) | null;
}

type Handlers = {
  [Type in keyof EventDetails as `on${Type}`]?: (event: CustomEvent<EventDetails[Type]>) => void;
};

declare global {
  interface HTMLElementTagNameMap {
    "halfstep-notebook": HalfstepNotebook;
  }
}

// It names none of React's types, so that it checks in a project that has no React.
declare module "react" {
  namespace JSX {
    interface IntrinsicElements {
      "halfstep-notebook": (this extends { div: infer Div } ? Omit<Div, "ref"> : unknown) &
        NotebookProps &
        Handlers;
    }
  }
}

const page = packagedPage(() => import("virtual:halfstep-frame"));
defineElement(() => page);
