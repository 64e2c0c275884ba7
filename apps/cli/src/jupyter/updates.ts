import type { MimeBundle } from "@halfstep/kernel";
import type { Publish } from "./wire.ts";

const MIN_REST_MS = 100;
/** Drawing takes the thread that also answers the heartbeat and interrupts. */
const REST_PER_WORK = 4;

/** Redraws live figures, and passes over the states that come faster than they can be drawn. */
export class Updates {
  private readonly waiting = new Map<string, { data: MimeBundle; publish: Publish }>();
  private rest: NodeJS.Timeout | undefined;

  add(displayId: string, data: MimeBundle, publish: Publish): void {
    this.waiting.set(displayId, { data, publish });
    if (this.rest === undefined) this.flush();
  }

  flush(): void {
    clearTimeout(this.rest);
    this.rest = undefined;
    if (this.waiting.size === 0) return;
    const start = performance.now();
    for (const [display_id, { data, publish }] of this.waiting) {
      const content = { data, metadata: {}, transient: { display_id } };
      publish("update_display_data", content);
    }
    this.waiting.clear();
    const restMs = Math.max(MIN_REST_MS, REST_PER_WORK * (performance.now() - start));
    this.rest = setTimeout(() => this.flush(), restMs).unref();
  }
}
