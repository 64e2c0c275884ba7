import { Component, useMemo, type ReactNode } from "react";
import { parse, VERSION } from "../data/kind.ts";
import type { KindProps, ViewDefinition } from "./Frame.tsx";
import { useWidth } from "./hooks.ts";
import { STYLES } from "./styles.ts";

export interface ViewProps {
  /** What an output holds under `VIEW_MIME_TYPE`. It is checked, so it may come from anywhere. */
  data: unknown;
  /** Asks the kernel that made the output. Without it the view shows its stored data alone. */
  query?: (id: string, request: unknown) => Promise<unknown>;
  /** Called when the reader picks a source line. `file` is the name in its stack frame. */
  onRevealSource?: (place: { file: string; line: number }) => void;
}

interface StageProps extends ViewProps {
  /** Turns a component's props into what an output would store. It throws for bad ones. */
  store?: (data: unknown) => unknown;
}

type Draw = (props: Omit<KindProps<never>, "data">) => ReactNode;

const VIEWS = Object.values(
  import.meta.glob<ViewDefinition>(["../*/*View.tsx", "!../react/*"], {
    eager: true,
    import: "default",
  }),
);

function Refusal({ children }: { children: string }): ReactNode {
  return (
    <div className="hsv" role="note">
      <p className="hsv-note">This view cannot be drawn. {children}</p>
    </div>
  );
}

function read(stored: unknown, store: StageProps["store"]): Draw {
  const refuse = (reason: string): Draw => {
    return () => <Refusal>{reason}</Refusal>;
  };
  const { version, kind, source } = Object(stored) as Record<string, unknown>;
  if (typeof version !== "number" || typeof kind !== "string") {
    return refuse("Its data has no version or no kind.");
  }
  const view = VIEWS.find((each) => each.kind.name === kind);
  if (version > VERSION || view === undefined) {
    return refuse("It needs a newer version of Halfstep. Run its cell to draw it again.");
  }
  try {
    const data = parse(view.kind.schema, store ? store(stored) : stored);
    // What the reader did to one run's view does not carry over to the next run's.
    return (props) => <view.KindView key={String(source)} data={data} {...props} />;
  } catch (error) {
    return refuse(`Its data is malformed (${(error as Error).message}).`);
  }
}

type BoundaryProps = { data: unknown; children: ReactNode };
type BoundaryState = { data?: unknown; error?: unknown };

/** Keeps a fault in one view from taking down the page around it. */
class Boundary extends Component<BoundaryProps, BoundaryState> {
  override state: BoundaryState = {};

  static getDerivedStateFromError(error: unknown): BoundaryState {
    return { error };
  }

  static getDerivedStateFromProps({ data }: BoundaryProps, state: BoundaryState): BoundaryState {
    return data === state.data ? state : { data, error: undefined };
  }

  override render(): ReactNode {
    const { error } = this.state;
    return error instanceof Error ? <Refusal>{error.message}</Refusal> : this.props.children;
  }
}

export function Stage({ data, store, query, onRevealSource }: StageProps): ReactNode {
  const draw = useMemo(() => read(data, store), [data, store]);
  const [width, ref] = useWidth();
  return (
    <div ref={ref} className="hsv-root">
      <style href="halfstep-viz" precedence="default">
        {STYLES}
      </style>
      <Boundary data={data}>{draw({ width, query, onRevealSource })}</Boundary>
    </div>
  );
}

/** Draws any output of `viz`. It brings its own styles, and follows the CSS `color-scheme`. */
export function View({ data, query, onRevealSource }: ViewProps): ReactNode {
  return <Stage data={data} query={query} onRevealSource={onRevealSource} />;
}
