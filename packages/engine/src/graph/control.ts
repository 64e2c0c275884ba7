import { checkName, labelled, recorderOf } from "../core/apply.ts";
import { context } from "../core/context.ts";
import type { Operation } from "../core/operation.ts";
import { Tensor } from "../core/tensor.ts";
import { leavesOf } from "../core/tree.ts";
import { describe, isPlainObject } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import {
  callSynchronously,
  checkArity,
  type LastOptions,
  type NameOption,
  readName,
} from "../numeric/options.ts";
import { checkVariable } from "../state/scatter.ts";
import type { Variable } from "../state/variable.ts";
import { GraphNode } from "./node.ts";
import { currentGraph, GraphRecorder } from "./recorder.ts";

/** Something that can be waited for. */
export type Runnable = Tensor | Operation;

/** The operations among the items. What ran eagerly is done already, and is left out. */
function operationsIn(caller: string, items: unknown): GraphNode[] {
  return leavesOf(items).flatMap((item) => {
    if (item instanceof GraphNode) return item;
    if (item instanceof Tensor)
      return recorderOf(item)?.kind === "graph" ? (item.op as GraphNode) : [];
    if (item === undefined || item === null) return [];
    throw new TypeError(`${caller}: expected tensors or operations, but got ${describe(item)}.`);
  });
}

/** The graph that is being built, or else the operations' own. */
function graphFor(caller: string, operations: readonly GraphNode[]): GraphRecorder | undefined {
  const graph = context().recorder ?? operations[0]?.recorder;
  const foreign = operations.find((operation) => operation.recorder !== graph);
  if (foreign === undefined) return graph instanceof GraphRecorder ? graph : undefined;
  throw new ValueError(`${caller}: "${foreign.name}" must be from the same graph as the rest.`);
}

/**
 * Makes the callback's ops run after those listed; null lifts the enclosing dependencies instead.
 * Outside a graph ops run in order anyway.
 */
export function controlDependencies<T>(
  dependencies: readonly Runnable[] | null,
  callback: () => T,
): T {
  checkArity("controlDependencies", arguments, ["dependencies", "callback"]);
  const caller = "controlDependencies";
  const operations = operationsIn(caller, dependencies);
  const graph = graphFor(caller, operations);
  const run = (): T => callSynchronously(caller, callback);
  if (graph === undefined) return run();
  return graph.recordAfter(
    dependencies === null ? [] : [...graph.controlInputs, ...operations],
    run,
  );
}

function addNoOp(
  caller: string,
  graph: GraphRecorder,
  name: string,
  after: readonly Operation[],
): Operation {
  labelled(caller, () => checkName(name));
  return graph.place(
    graph.addNode(graph.nameFor(name), "NoOp", [], [...graph.controlInputs, ...after]),
  );
}

/** One operation that runs all those given, in a list or one by one. Outside a graph they have run, and there is none. */
export function group(...items: (Runnable | readonly Runnable[] | NameOption)[]): Operation {
  const options = isPlainObject(items.at(-1)) ? (items.pop() as NameOption) : undefined;
  const operations = operationsIn("group", items);
  const name = readName("group", [options]);
  const graph = graphFor("group", operations);
  return (graph && addNoOp("group", graph, name ?? "group_deps", operations))!;
}

/** An operation that does nothing but wait for its control dependencies. */
export function noOp(...options: LastOptions<NameOption>): Operation {
  return group({ name: readName("noOp", options) ?? "NoOp" });
}

/** The graph's variables, in the order that they were made. */
export function globalVariables(): Variable[] {
  checkArity("globalVariables", arguments, []);
  return [...currentGraph("globalVariables").variables];
}

/** The graph's variables that optimizers change by default. */
export function trainableVariables(): Variable[] {
  checkArity("trainableVariables", arguments, []);
  return currentGraph("trainableVariables").variables.filter(({ trainable }) => trainable);
}

/** The operation that gives these variables their initial values, or resets them. */
export function variablesInitializer(
  variables: readonly Variable[],
  ...options: LastOptions<NameOption>
): Operation {
  const caller = "variablesInitializer";
  const initializers = leavesOf(variables).map(
    (variable) => checkVariable(caller, variable).initializer,
  );
  if (initializers.length === 0) currentGraph(caller);
  return group(initializers, { name: readName(caller, options) ?? "init" });
}

/** The operation that initialises every variable made so far, optimizers' slots included. */
export function globalVariablesInitializer(): Operation {
  checkArity("globalVariablesInitializer", arguments, []);
  return variablesInitializer(currentGraph("globalVariablesInitializer").variables);
}
