// What `ui` and `files` put in a `display_data` output. Each bundle has `text/plain` as well.

export const CONTROL_MIME = "application/vnd.halfstep.control.v1+json";
export const PROGRESS_MIME = "application/vnd.halfstep.progress.v1+json";
export const DOWNLOAD_MIME = "application/vnd.halfstep.download.v1+json";

export type ControlValue = number | string | boolean;

interface ControlBase {
  /** The key in `CellOptions.controls`. It stays the same from run to run of an unchanged call. */
  id: string;
  label: string;
}

export interface SliderControl extends ControlBase {
  kind: "slider";
  value: number;
  min: number;
  max: number;
  /** The distance between positions; `null` when any value will do. */
  step: number | null;
  scale: "linear" | "log";
}

export interface SelectControl extends ControlBase {
  kind: "select";
  value: ControlValue;
  options: ControlValue[];
}

export interface ToggleControl extends ControlBase {
  kind: "toggle";
  value: boolean;
}

/** When one moves, run its cell again with the new value, then the cells that depend on it. */
export type Control = SliderControl | SelectControl | ToggleControl;

/** The default is part of a control's id, so that editing it in the code moves the control. */
export function controlKey({ kind, label, value }: Omit<Control, "id">): string {
  return JSON.stringify([kind, label, value]);
}

/** An id is a control's key, and then a count that tells apart the controls with that key. */
export function isDefaultValue(id: string, value: ControlValue): boolean {
  return id.replace(/\d+$/, "").endsWith(`,${JSON.stringify(value)}]`);
}

export interface Progress {
  label: string;
  value: number;
  total: number;
  note: string;
}

export interface Download {
  /** For `NotebookKernel.download`. */
  id: string;
  name: string;
  bytes: number;
}

export function formatSliderValue(value: number): string {
  const size = Math.abs(value);
  const short = Number.isInteger(value) ? value : Number(value.toPrecision(12));
  return size !== 0 && (size < 1e-4 || size >= 1e9) ? short.toExponential() : String(short);
}
