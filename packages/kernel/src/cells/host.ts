import type { MimeBundle } from "../outputs.ts";
import type { HostRequest } from "../protocol.ts";
import type { InspectOptions } from "../worker/platform.ts";
import type { Run } from "../worker/run.ts";

/** What the objects in a cell's scope need from the worker. */
export interface CellHost {
  /** The run that the calling code belongs to. */
  readonly run: Run;
  /** Unlike any id in a saved notebook. */
  newId(): string;
  inspect(value: unknown, options?: InspectOptions): string;
  /** As `console.log` does. */
  format(values: unknown[]): string;
  /** `undefined` for a value with no picture, and `null` for one that is on show already. */
  richBundle(value: unknown): Promise<MimeBundle | null | undefined>;
  update(displayId: string, bundle: MimeBundle): void;
  /** Keeps the cell from ending before the work does, and fails the cell if the work fails. */
  waitFor(work: Promise<unknown>): void;
  /** Hands the client the contents of a download. */
  offer(id: string, bytes: Uint8Array<ArrayBuffer>): void;
  ask(request: HostRequest): Promise<unknown>;
}
