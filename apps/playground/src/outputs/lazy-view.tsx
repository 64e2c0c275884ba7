import { lazy } from "react";
import type { ReactNode } from "react";
import { create } from "zustand";
import { keepTrying, tryAgainNow } from "../loading/keep-trying.ts";

const useHasFailed = create(() => false);

/** The views load with the first figure. */
export const View = lazy(async () => {
  // A lesson opens with saved figures, and its text goes on the page before their code is asked for.
  await new Promise((resolve) => setTimeout(resolve));
  const views = await keepTrying(
    () => import("@halfstep/viz"),
    () => useHasFailed.setState(true, true),
  );
  return { default: views.View };
});

/** Holds a figure's place until the views have loaded. If they fail to, it shows `still` meanwhile. */
export function ViewPlaceholder({ still }: { still: ReactNode }): ReactNode {
  if (!useHasFailed()) return <div className="figure-placeholder" />;
  return (
    <>
      {still}
      <p role="note" className="quiet">
        The interactive figure did not load.{" "}
        <button className="button outlined" onClick={tryAgainNow}>
          Try again
        </button>
      </p>
    </>
  );
}
