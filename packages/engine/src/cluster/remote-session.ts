import QuickLRU from "quick-lru";
import { isObserving } from "../core/observer.ts";
import { Tensor } from "../core/tensor.ts";
import type { Devices } from "../graph/device.ts";
import { LOCAL_DEVICE } from "../graph/device-name.ts";
import type { GraphNode } from "../graph/node.ts";
import type { GraphRecorder } from "../graph/recorder.ts";
import type { Remote } from "../graph/targets.ts";
import { UnimplementedError } from "../numeric/errors.ts";
import type { Master } from "./master.ts";
import { type Plan, writePlan } from "./plan.ts";
import { operationName } from "./stage-program.ts";
import { stepsOf } from "./steps.ts";
import type { TaskLink } from "./task-link.ts";

const MOST_SIGNATURES = 64;

/** A session's plans, and its way to the cluster that runs them. */
export class RemoteSession implements Remote {
  readonly devices: Devices;
  isClosed: boolean = false;
  readonly #master: Master;
  readonly #target: TaskLink;
  readonly #variableFor: (handle: Tensor) => Tensor;
  readonly #plans = new QuickLRU<string, Plan>({ maxSize: MOST_SIGNATURES });

  constructor(
    master: Master,
    target: TaskLink,
    isSoft: boolean,
    variableFor: (handle: Tensor) => Tensor,
  ) {
    this.devices = {
      known: [...master.tasks.keys(), LOCAL_DEVICE],
      home: target.device,
      isSoft,
    };
    this.#master = master;
    this.#target = target;
    this.#variableFor = variableFor;
  }

  async run(
    signature: string,
    fetches: readonly (Tensor | GraphNode)[],
    feeds: ReadonlyMap<Tensor, Tensor>,
  ): Promise<unknown[]> {
    if (isObserving()) {
      throw new UnimplementedError(
        "run: the precision tools cannot see into a cluster's tasks. Give them a local session, " +
          "which has the same bits: new tf.Session({ graph, config: { allowSoftPlacement: true } }).",
      );
    }
    const plan =
      this.#plans.get(signature) ?? writePlan(stepsOf(fetches, (x) => feeds.has(x), this.devices));
    this.#plans.set(signature, plan);
    const graph = (): GraphRecorder =>
      ((fetches[0] instanceof Tensor ? fetches[0].op : fetches[0]) as GraphNode).recorder;
    const variableNamed = ({ name }: { name: string }): Tensor =>
      this.#variableFor(graph().byName.get(operationName(name))!.outputs[0]);
    const values = await this.#master.run(
      plan,
      new Map([...feeds].map(([{ name }, x]) => [name, x])),
      {
        target: this.#target,
        session: this,
        withVariables: (handles, callback) => callback(handles.map(variableNamed)),
      },
    );
    return plan.fetched.map((each) => (typeof each === "string" ? values.get(each) : each));
  }

  close(): void {
    this.isClosed = true;
    for (const plan of this.#plans.values()) this.#master.forget(plan);
    this.#plans.clear();
  }
}
