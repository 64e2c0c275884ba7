import type { ComponentProps, ReactNode } from "react";
import { flushSync } from "react-dom";
import { create } from "zustand";
import { Listing } from "../editor/Listing.tsx";

const useIsPrinting = create(() => false);

// The browser lays out its pages as soon as the listener returns.
const setPrinting = (isPrinting: boolean): void =>
  flushSync(() => useIsPrinting.setState(isPrinting, true));
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));

/** A cell's code for paper, where its editor would cut off long lines. */
export function PrintedListing(props: ComponentProps<typeof Listing>): ReactNode {
  if (!useIsPrinting()) return null;
  return (
    <div className="printed-listing">
      <Listing {...props} />
    </div>
  );
}
