import type { HostAnswer, HostRequest } from "../protocol.ts";
import type { Outbox } from "./outbox.ts";

/** The worker has no network and no files, so it asks its client. */
export class HostCalls {
  private readonly waiting = new Map<number, (answer: HostAnswer) => void>();
  private count = 0;
  private readonly outbox: Outbox;

  constructor(outbox: Outbox) {
    this.outbox = outbox;
  }

  async ask(request: HostRequest): Promise<unknown> {
    const requestId = ++this.count;
    const answer = await new Promise<HostAnswer>((resolve) => {
      this.waiting.set(requestId, resolve);
      this.outbox.flush({ type: "request", requestId, request });
    });
    if ("error" in answer) throw new Error(answer.error);
    return answer.value;
  }

  answer(requestId: number, answer: HostAnswer): void {
    this.waiting.get(requestId)?.(answer);
    this.waiting.delete(requestId);
  }
}
