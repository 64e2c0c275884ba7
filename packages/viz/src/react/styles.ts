import { ALARM, GRID, INK, MUTED, PAPER, RULE, WASH } from "../figure/colors.ts";

const FOCUS = "light-dark(#0b6fc2,#4fa8f5)";
const MONO = "ui-monospace, Menlo, Consolas, monospace";

// A string rather than a file, so that the views need no bundler and work in shadow DOM.
export const STYLES = `
.hsv-root { max-width: 860px; contain: inline-size; }
.hsv { display: grid; grid-template-columns: minmax(0, 1fr); gap: 8px; margin: 0; padding: 4px 0;
  color: ${INK}; font-size: 13px; line-height: 1.45; text-align: left;
  font-size-adjust: 0.52; white-space: normal; font-variant-numeric: tabular-nums; accent-color: ${MUTED}; }
.hsv *, .hsv *::before { box-sizing: border-box; font-size-adjust: inherit !important; }
.hsv :focus-visible { outline: 2px solid ${FOCUS}; outline-offset: 2px; border-radius: 4px; }
.hsv p { margin: 0; }
.hsv code { font: 12px ${MONO}; overflow-wrap: anywhere; }
.hsv-head { display: flex; align-items: start; gap: 12px; }
.hsv-lead { flex: 1; min-width: 0; display: grid; gap: 4px; align-self: center; }
.hsv-title { font-size: 14px; font-weight: 600; overflow-wrap: anywhere; }
.hsv-note { color: ${MUTED}; font-size: 12px; overflow-wrap: anywhere; }
.hsv-alarm { color: ${ALARM}; }
.hsv-hidden { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }

.hsv button, .hsv select, .hsv input:not([type=range], [type=checkbox]) { font: inherit;
  font-size: 12px; color: inherit; height: auto; min-height: 26px; margin: 0; padding: 2px 9px;
  border: 1px solid ${RULE}; border-radius: 6px; background: ${PAPER}; max-width: 100%; }
.hsv button { cursor: pointer; }
.hsv button:hover:enabled { background: ${WASH}; }
.hsv button:disabled { opacity: 0.45; cursor: default; }
.hsv button.hsv-quiet { border-color: transparent; background: none; color: ${MUTED}; }
.hsv button.hsv-link { border: 0; padding: 0; min-height: 24px; background: none; color: ${FOCUS};
  text-decoration: underline; text-underline-offset: 2px; }
.hsv input[type=range] { flex: 1; min-width: 80px; width: 110px; height: 24px; margin: 0; }
.hsv-controls { display: flex; flex-wrap: wrap; align-items: center; gap: 6px 16px; font-size: 12px; }
.hsv-field { display: flex; align-items: center; gap: 7px; min-width: 0; }
.hsv-field > span { color: ${MUTED}; white-space: nowrap; }
.hsv-field > .hsv-value { min-width: 3.4em; color: ${INK}; }
.hsv-buttons { display: flex; flex-wrap: wrap; gap: 6px; }
.hsv-grow { flex: 1 1 220px; }
.hsv-tabs { display: inline-flex; flex-wrap: wrap; margin: 0; padding: 2px; gap: 2px; border: 0;
  min-width: 0; border-radius: 8px; background: ${WASH}; }
.hsv .hsv-tabs button { min-height: 24px; border-color: transparent; background: none; color: ${MUTED}; }
.hsv .hsv-tabs button[aria-pressed=true] { background: ${PAPER}; border-color: ${RULE}; color: ${INK}; }

.hsv-export { position: relative; flex: none; }
.hsv-menu { position: absolute; z-index: 3; right: 0; top: 100%; display: flex; gap: 2px; padding: 3px; }
.hsv-menu, .hsv-tip { background: ${PAPER}; border: 1px solid ${GRID}; border-radius: 8px;
  box-shadow: 0 3px 14px light-dark(#1f243024,#00000080); }
.hsv .hsv-menu button { border-color: transparent; white-space: nowrap; }
.hsv-text { margin: 0; padding: 8px 10px; border-radius: 6px; background: ${WASH};
  font: 12px/1.5 ${MONO}; white-space: pre-wrap; overflow-wrap: anywhere; }

.hsv-legend { display: flex; flex-wrap: wrap; gap: 0 14px; margin: 0; padding: 0; list-style: none;
  font-size: 12px; color: ${MUTED}; }
.hsv-legend li, .hsv .hsv-legend button { display: flex; align-items: center; gap: 5px; margin: 0;
  min-height: 24px; padding: 0; border: 0; text-align: left; overflow-wrap: anywhere; }
.hsv .hsv-legend button, .hsv .hsv-legend button:hover:enabled { background: none; color: ${INK}; }
.hsv .hsv-legend button[aria-pressed=false] { color: ${MUTED}; text-decoration: line-through; }
.hsv-legend button[aria-pressed=false] svg { opacity: 0.3; }
.hsv-legend svg { flex: none; overflow: visible; }

.hsv-picture { position: relative; width: fit-content; max-width: 100%; }
.hsv-picture > svg { display: block; overflow: visible; user-select: none; -webkit-user-select: none; }
.hsv-picture > svg + svg { position: absolute; inset: 0; pointer-events: none; }
.hsv-tip { position: absolute; z-index: 2; width: max-content; padding: 6px 9px; font-size: 12px;
  pointer-events: none; display: grid; grid-template-columns: auto auto; gap: 1px 12px; }
.hsv-tip > b { grid-column: 1 / -1; font-weight: 600; overflow-wrap: anywhere; }
.hsv-tip > span { color: ${MUTED}; }
.hsv-tip > code { text-align: right; align-self: center; }
.hsv-dot { display: inline-block; width: 8px; height: 8px; margin-right: 6px; border-radius: 50%; }

.hsv-scroll { position: relative; overflow: auto; max-height: 440px; }
.hsv table { border-collapse: collapse; margin: 0; width: auto; font: inherit; color: inherit; }
.hsv th, .hsv td { padding: 5px 12px; border: 0; border-bottom: 1px solid ${GRID}; text-align: left;
  font-weight: 400; background: none; }
.hsv tr > :first-child { padding-left: 2px; }
.hsv tr > :last-child { padding-right: 2px; }
.hsv thead th { border-bottom-color: ${RULE}; color: ${MUTED}; font-size: 12px; font-weight: 600;
  vertical-align: bottom; }
.hsv thead button.hsv-quiet { padding: 0; border: 0; font-weight: inherit; text-align: inherit; }
.hsv .hsv-number { text-align: right; }
.hsv td.hsv-number, .hsv-dtype { white-space: nowrap; }

.hsv-fields { display: flex; flex-wrap: wrap; gap: 6px 14px; margin-top: 4px; }
.hsv-fields fieldset { margin: 0; padding: 0; border: 0; min-width: 0; }
.hsv-fields legend { padding: 0; color: var(--hsv-field); font-size: 12px; font-weight: 600; }
.hsv-fields div { display: flex; flex-wrap: wrap; gap: 2px; margin: 3px 0; }
.hsv .hsv-fields button { width: 24px; height: 32px; padding: 0; border-radius: 4px; font: 14px ${MONO};
  color: var(--hsv-field); border-color: color-mix(in srgb, var(--hsv-field) 45%, transparent); }
.hsv .hsv-fields button[aria-pressed=true]:enabled { background: var(--hsv-field); color: ${PAPER}; }
.hsv-facts { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: 2px 14px; margin: 0;
  align-items: baseline; font-size: 12px; }
.hsv-facts dt { color: ${MUTED}; }
.hsv-facts dd { margin: 0; }
.hsv-aside { display: inline-block; color: ${MUTED}; font-size: 12px; }
.hsv-aside-after { margin-right: 8px; }
.hsv .hsv-values :is(th, td) { padding: 3px 8px; text-align: right; font: 12px ${MONO}; white-space: nowrap; }
.hsv .hsv-values th { color: ${MUTED}; }
.hsv .hsv-values td:hover { background: ${WASH}; }

.hsv-stage { position: relative; }
.hsv-ground { position: absolute; will-change: transform; }
.hsv-ground + .hsv-picture > svg { will-change: transform; }
.hsv .hsv-stage > button.hsv-handle { position: absolute; z-index: 1; width: 32px; height: 32px;
  padding: 0; translate: -50% -50%; border: 1.5px dashed ${MUTED}; border-radius: 50%;
  background: none; cursor: grab; touch-action: none; }
.hsv .hsv-stage > button.hsv-handle:active { cursor: grabbing; }
.hsv-grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 290px), 1fr));
  gap: 0 24px; font-size: 12px; }
.hsv-grid .hsv-field > :first-child { width: 9.5em; overflow: hidden; text-overflow: ellipsis; }
.hsv-grid .hsv-value { width: 4.2em; }
.hsv-wide { overflow-x: auto; overflow-y: hidden; }
.hsv-wide > .hsv-picture { max-width: none; outline-offset: -2px; }
.hsv-panels { display: flex; flex-wrap: wrap; gap: 12px 20px; }
.hsv summary { width: fit-content; padding: 3px 0; color: ${MUTED}; font-size: 12px; cursor: pointer; }
.hsv .hsv-compact :is(th, td) { padding: 3px 8px; font-size: 12px; white-space: pre; }
.hsv-compact svg { margin-right: 5px; vertical-align: -1px; }

.hsv b { font-weight: 600; font-size: 13px; }
.hsv-cards { display: grid; gap: 8px; margin: 0; padding: 0; list-style: none; }
.hsv-card { display: grid; gap: 2px; margin: 0; padding: 8px 12px 10px; border-left: 3px solid;
  border-radius: 4px; background: ${WASH}; overflow-wrap: anywhere; }
.hsv-card .hsv-facts { font-size: 13px; gap: 4px 12px; }
.hsv-card dt { white-space: nowrap; }
.hsv-detail { display: grid; grid-template-columns: minmax(0, 1fr); gap: 6px; padding: 10px 13px;
  border: 1px solid ${GRID}; border-radius: 8px; }
@media (max-width: 480px) { .hsv th, .hsv td { padding-inline: 7px; } }

@media print {
  .hsv-root { container-type: inline-size; print-color-adjust: exact; }
  .hsv-export, .hsv-handle { display: none; }
  .hsv-scroll, .hsv-wide { max-height: none; overflow: visible; }
  .hsv-picture > svg, .hsv-ground, .hsv-wide > .hsv-picture { max-width: 100%; height: auto; }
  .hsv-ground, .hsv-ground + .hsv-picture > svg { will-change: auto; }
  .hsv-head { break-after: avoid; }
  .hsv-picture, .hsv-stage, .hsv tr { break-inside: avoid; }
  .hsv table { font-size: min(12px, 100cqi / var(--table-characters, 1) / 0.66); }
  .hsv .hsv-scroll table :is(th, td) { max-width: 60ch; padding-inline: 0.5em; font-size: inherit;
    white-space: pre-line; overflow-wrap: break-word; }
  .hsv th button { min-height: 0; font-size: inherit; }
  .hsv table[style*="--cell-characters"] { width: 100%; font-size: 7pt; }
  .hsv table[style*="--cell-characters"] tr { display: grid; border-bottom: 1px solid ${RULE};
    grid-template-columns: repeat(auto-fill, minmax(calc(var(--cell-characters) * 0.66em), 1fr)); }
  .hsv table[style*="--cell-characters"] :is(th, td) { padding-block: 0.15em; border: 0; }
}
`;
