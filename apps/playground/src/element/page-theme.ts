/** Above this OKLab lightness, text is meant for a dark background. */
const LIGHT_TEXT = 0.65;

// No event says that an inherited style has changed, but a transition of it does.
export const PROBE_STYLES = `
.probe { position: fixed; width: 1px; height: 1px; visibility: hidden; color: inherit;
  background-color: light-dark(white, black);
  outline-color: color-mix(in oklab, currentColor, currentColor);
  transition: color 1ms, background-color 1ms; }`;

/**
 * Whether the page is light or dark where `probe` stands. Its `color-scheme` decides, in CSS or in
 * a meta element. A page that declares none may still paint itself dark, and then has light text.
 */
export function pageTheme(probe: HTMLElement): "light" | "dark" {
  const { backgroundColor, colorScheme, outlineColor } = getComputedStyle(probe);
  if (backgroundColor === "rgb(0, 0, 0)") return "dark";
  const textLightness = Number(/[\d.]+/.exec(outlineColor)?.[0]);
  return colorScheme === "normal" && textLightness > LIGHT_TEXT ? "dark" : "light";
}

/** Calls `listener` whenever `pageTheme(probe)` may have changed. */
export function onPageThemeChange(probe: HTMLElement, listener: () => void): void {
  probe.addEventListener("transitionend", (event) => {
    event.stopPropagation();
    listener();
  });
  // A hidden element has no transitions, so it looks again when it is shown.
  new ResizeObserver(listener).observe(probe);
}
