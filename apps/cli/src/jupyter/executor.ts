import type { CellOptions, ErrorOutput, ExecuteReply, NotebookKernel } from "@halfstep/kernel";
import { isRecord } from "@halfstep/kernel/notebook";
import { createRasterizer } from "../rasterize.ts";
import { withDownloadLink } from "./download-link.ts";
import { Figures } from "./figures.ts";
import type { Entry } from "./history.ts";
import { Updates } from "./updates.ts";
import type { Content, Publish } from "./wire.ts";

type Failure = Omit<ErrorOutput, "output_type">;

/** Jupyter's front ends know an interrupt by Python's name for it. */
const INTERRUPTED: Failure = {
  ename: "KeyboardInterrupt",
  evalue: "The cell was interrupted. Its variables are kept.",
  traceback: ["KeyboardInterrupt: The cell was interrupted. Its variables are kept."],
};
const STUCK = "This cell cannot be interrupted. Restart the kernel to end it.\n";

const mute: Publish = () => {};

function failureOf({ status, outputs }: ExecuteReply): Failure | undefined {
  if (status !== "error") return status === "ok" ? undefined : INTERRUPTED;
  const { ename, evalue, traceback } = outputs.findLast((each) => each.output_type === "error")!;
  return { ename, evalue, traceback };
}

const resultOf = ({ outputs }: ExecuteReply): Content | undefined =>
  outputs.find((output) => output.output_type === "execute_result")?.data;

/** Runs execute requests, one at a time, and keeps Jupyter's counter and history. */
export class Executor {
  readonly history: Entry[] = [];
  private readonly kernel: NotebookKernel;
  /** Reaches the cell that is running. */
  private publish: Publish | undefined;
  private readonly updates = new Updates();
  private readonly figures = new Figures(createRasterizer((text) => process.stderr.write(text)));
  /** A crash between cells, which the next one must tell of. */
  private untoldCrash: string | undefined;

  constructor(kernel: NotebookKernel) {
    this.kernel = kernel;
    kernel.subscribe((event) => {
      if (event.type === "crash" && !this.publish) this.untoldCrash = event.message;
    });
  }

  get count(): number {
    return this.history.length;
  }

  async execute(request: Content, broadcast: Publish): Promise<Content> {
    const { code, silent, store_history = true, user_expressions: expressions } = request;
    if (typeof code !== "string") throw new TypeError('The request has no "code".');
    const isCounted = !silent && store_history;
    const entry: Entry = { line: this.count + 1, input: code, output: null };
    if (isCounted) this.history.push(entry);
    const execution_count = this.count;
    const publish = (this.publish = silent ? mute : this.figures.before(broadcast));

    publish("execute_input", { code, execution_count });
    if (this.untoldCrash !== undefined && !silent) {
      publish("stream", { name: "stderr", text: `${this.untoldCrash}\n` });
      this.untoldCrash = undefined;
    }
    const reply = await this.kernel.execute(code, {
      ...this.forwardTo(publish, execution_count),
      // The count names the cell in stack traces, and an uncounted one must not take another's name.
      executionCount: isCounted ? execution_count : 0,
    });
    this.updates.flush();
    await this.figures.flush();
    this.publish = undefined;
    entry.output = (resultOf(reply)?.["text/plain"] as string | undefined) ?? null;

    const failure = failureOf(reply);
    if (failure === INTERRUPTED) publish("error", { ...failure });
    if (failure) return { status: "error", execution_count, ...failure };
    const user_expressions = await this.evaluate(isRecord(expressions) ? expressions : {});
    return { status: "ok", execution_count, payload: [], user_expressions };
  }

  async interrupt(): Promise<void> {
    if (!(await this.kernel.interrupt())) this.publish?.("stream", { name: "stderr", text: STUCK });
  }

  private forwardTo(publish: Publish, execution_count: number): CellOptions {
    return {
      onDisplay: ({ output: { output_type, ...content }, displayId }) =>
        publish(output_type, {
          ...content,
          ...("data" in content && {
            data: withDownloadLink(content.data, this.kernel),
          }),
          ...(output_type === "execute_result" && { execution_count }),
          ...(displayId !== undefined && { transient: { display_id: displayId } }),
        }),
      // In the running cell's name, if there is one: nbconvert listens to no other.
      onUpdate: ({ data, displayId }) =>
        this.updates.add(
          displayId,
          data,
          this.publish === mute ? publish : (this.publish ?? publish),
        ),
    };
  }

  private async evaluate(expressions: Content): Promise<Content> {
    const results: [string, Content][] = [];
    for (const [name, code] of Object.entries(expressions)) {
      const reply = await this.kernel.execute(String(code), { executionCount: 0 });
      const failure = failureOf(reply);
      const data = resultOf(reply) ?? { "text/plain": "undefined" };
      results.push([
        name,
        failure ? { status: "error", ...failure } : { status: "ok", data, metadata: {} },
      ]);
    }
    return Object.fromEntries(results);
  }
}
