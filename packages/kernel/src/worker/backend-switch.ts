import * as tf from "@halfstep/engine";
import { activeAdapter } from "@halfstep/engine/host";
import type { BackendName, BackendState } from "../protocol.ts";

/** Changes the back end between cells, and reports each change, whoever made it. */
export class BackendSwitch {
  /** The change that the next cell must wait for. */
  pending: Promise<void> | undefined;
  private readonly send: (state: BackendState) => void;

  constructor(send: (state: BackendState) => void) {
    this.send = send;
  }

  choose(name: BackendName, after: Promise<void> | undefined): Promise<void> {
    const change = Promise.all([this.pending, after])
      .then(() => tf.setBackend(name))
      .catch((error: Error) => this.report(error.message))
      .then(() => {
        if (this.pending === change) this.pending = undefined;
      });
    return (this.pending = change);
  }

  report(problem: string | undefined): void {
    this.send({ name: tf.getBackend(), adapter: activeAdapter(), problem });
  }
}
