import type { MimeBundle } from "../outputs.ts";
import type { WorkerEvent } from "../protocol.ts";
import { now } from "./clock.ts";

const WINDOW_MS = 50;
const BATCHES_PER_WINDOW = 8;

/**
 * Sends events at once while they are few, since the next line of a cell may block for minutes,
 * and in batches when they are many, so that the page is never flooded.
 */
export class Outbox {
  private readonly send: (events: WorkerEvent[]) => void;
  private events: WorkerEvent[] = [];
  private readonly updates = new Map<string, MimeBundle>();
  private windowStart = 0;
  private batches = 0;
  private scheduled = false;

  constructor(send: (events: WorkerEvent[]) => void) {
    this.send = send;
  }

  post(event: WorkerEvent): void {
    const last = this.events.at(-1);
    if (
      last?.type === "output" &&
      event.type === "output" &&
      last.runId === event.runId &&
      last.output.output_type === "stream" &&
      event.output.output_type === "stream" &&
      last.output.name === event.output.name
    ) {
      last.output.text += event.output.text;
    } else this.events.push(event);
    this.flushWithin(BATCHES_PER_WINDOW);
  }

  /** Of a window's updates to one display, only the last is sent. */
  update(displayId: string, data: MimeBundle): void {
    this.updates.set(displayId, data);
    this.flushWithin(1);
  }

  /** Sends all that is waiting, and then `final`. */
  flush(...final: WorkerEvent[]): void {
    const updates = Array.from(this.updates, ([displayId, data]): WorkerEvent => ({
      type: "update",
      displayId,
      data,
    }));
    const batch = [...this.events, ...updates, ...final];
    this.events = [];
    this.updates.clear();
    if (batch.length > 0) this.send(batch);
  }

  private flushWithin(limit: number): void {
    const time = now();
    if (Math.abs(time - this.windowStart) >= WINDOW_MS)
      [this.windowStart, this.batches] = [time, 0];
    if (this.batches < limit) {
      this.batches++;
      return this.flush();
    }
    if (this.scheduled) return;
    this.scheduled = true;
    setTimeout(() => {
      this.scheduled = false;
      this.flush();
    }, WINDOW_MS);
  }
}
