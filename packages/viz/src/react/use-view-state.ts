import { useCallback, useEffect, useMemo, useState } from "react";
import type { Kind } from "../data/kind.ts";
import { readState, storeState } from "../data/state.ts";
import { useLatest } from "./hooks.ts";
import type { KindProps } from "./view-definition.ts";

interface Held<Data> {
  data: Data;
  /** The host's copy, when it was last looked at. */
  saved: unknown;
  state: object;
  /** The state as JSON, if the host already has it so. */
  stored?: unknown;
}

/**
 * The state of a view, of which its host may keep a copy. The host is told whenever its copy is
 * not the present state. A copy that came from elsewhere, such as another tab, is taken over.
 */
export function useViewState<Data>(
  kind: Kind<unknown, Data>,
  data: Data,
  saved: unknown,
  onChange: ((stored: unknown) => void) | undefined,
): Pick<KindProps<Data, object>, "state" | "update"> {
  const [reported] = useState(() => new WeakSet<object>());
  const adopt = (): Held<Data> => ({
    data,
    saved,
    state: readState(kind, data, saved),
    stored: saved,
  });
  const [held, setHeld] = useState(adopt);
  let current = held;
  if (saved !== held.saved && saved !== undefined && !reported.has(saved as object)) {
    current = adopt();
  } else if (data !== held.data) {
    const carried = kind.carry?.(held.state, held.data, data) ?? held.state;
    current = { data, saved, state: readState(kind, data, carried) };
  } else if (saved !== held.saved) current = { ...held, saved };
  if (current !== held) setHeld(current);

  const { state, stored: known } = current;
  const stored = useMemo(() => known ?? storeState(state), [known, state]);
  const report = useLatest(onChange);
  useEffect(() => {
    const isUntouched = saved === undefined && Object.keys(stored as object).length === 0;
    if (stored === saved || isUntouched) return;
    if (known === undefined) reported.add(stored as object);
    report.current?.(stored);
  }, [data, stored, known, saved, reported, report]);

  const update = useCallback<KindProps<Data, object>["update"]>((change) => {
    setHeld((old) => {
      const fields = typeof change === "function" ? change(old.state) : change;
      return { ...old, state: { ...old.state, ...fields }, stored: undefined };
    });
  }, []);
  return { state, update };
}
