import type { ReactNode } from "react";
import { dtypeColor, dtypeIn } from "../figure/colors.ts";

/** Text that gets its dtype's dot if it begins with a dtype. */
export function Named({ children }: { children: string }): ReactNode {
  const dtype = dtypeIn(children);
  if (dtype === undefined || !children.startsWith(dtype)) return children;
  return (
    <>
      <span className="hsv-dtype">
        <i className="hsv-dot" style={{ background: dtypeColor(dtype) }} />
        {dtype}
      </span>
      {children.slice(dtype.length)}
    </>
  );
}

/** A region that scrolls, which the keyboard must be able to reach. */
export function Scroller({ name, children }: { name: string; children: ReactNode }): ReactNode {
  const focusable = { role: "group", tabIndex: 0, "aria-label": name };
  return (
    <div className="hsv-scroll" {...focusable}>
      {children}
    </div>
  );
}
