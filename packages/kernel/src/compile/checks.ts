// The code that lets a cell be interrupted, and that keeps it from carrying on afterwards.
import type { Node, TryStatement } from "@babel/types";
import type { Context } from "./context.ts";
import { RUNTIME } from "./runtime-name.ts";
import { childrenOf, isFunction } from "./tree.ts";

/** Each async function remembers the run that it was working for when it last paused. */
const PAUSED_RUN = `${RUNTIME}_run`;
export const REMEMBER_RUN = `let ${PAUSED_RUN} = ${RUNTIME}.current;`;

// The clock is read when the fuel runs out. Plain arithmetic burns 1 a turn; code that calls out
// may take milliseconds a turn, so it burns more.
const CALLING_LOOP_COST = 32;
const CALLING_FUNCTION_COST = 8;

function callsOut(node: Node): boolean {
  if (isFunction(node)) return false;
  if (node.type === "CallExpression" && node.callee.type === "MemberExpression") {
    const { object } = node.callee;
    if (object.type === "Identifier" && object.name === "Math")
      return node.arguments.some(callsOut);
  }
  return (
    /Call|New|Spread|Rest|Tagged|Await|BigInt/.test(node.type) || childrenOf(node).some(callsOut)
  );
}

function burn(code: Node, costIfCalling: number): string {
  return `(${RUNTIME}.fuel -= ${callsOut(code) ? costIfCalling : 1}) < 0 && ${RUNTIME}.check()`;
}

function remembersRun(path: readonly Node[]): boolean {
  const owner = path.findLast((node) => isFunction(node) || node.type === "StaticBlock");
  if (owner === undefined) return true;
  return isFunction(owner) && owner.async === true && owner.body.type === "BlockStatement";
}

function resume(path: readonly Node[]): string {
  return `${RUNTIME}.resume(${remembersRun(path) ? PAUSED_RUN : `${RUNTIME}.current`});`;
}

function guardHandlers({ handler, finalizer }: TryStatement, { edits, path }: Context): void {
  if (handler) edits.insert(handler.body.start! + 1, resume(path));
  // Clean-up runs, but a `return`, `break` or `continue` in it must not end the interrupt.
  if (finalizer) edits.wrap(finalizer, "{try ", ` finally {${resume(path)}}}`);
}

function checkLoop(loop: Node & { body: Node }, { edits, path }: Context): void {
  const pauses = loop.type === "ForOfStatement" && loop.await;
  edits.wrap(loop.body, `{${pauses ? resume(path) : ""}${burn(loop, CALLING_LOOP_COST)};`, "}");
  if (!pauses) return;
  // `continue label` needs the labels to stay directly on the loop.
  const labelled = path[path.findLastIndex(({ type }) => type !== "LabeledStatement") + 1] ?? loop;
  edits.wrap(labelled, "try {", `} finally {${resume(path)}}`);
}

function isPromiseMethod(callee: Node): boolean {
  if (!("property" in callee) || !("computed" in callee) || callee.computed) return false;
  return (
    callee.property.type === "Identifier" && /^(then|catch|finally)$/.test(callee.property.name)
  );
}

export function addChecks(node: Node, context: Context): void {
  const { edits, path } = context;
  if (isFunction(node)) {
    const check = burn(node.body, CALLING_FUNCTION_COST);
    if (node.body.type !== "BlockStatement") return edits.wrap(node.body, `(${check}, `, ")");
    return edits.insert(node.body.start! + 1, `${node.async ? REMEMBER_RUN : ""}${check};`);
  }
  switch (node.type) {
    case "DoWhileStatement":
    case "ForInStatement":
    case "ForOfStatement":
    case "ForStatement":
    case "WhileStatement":
      return checkLoop(node, context);
    case "TryStatement":
      return guardHandlers(node, context);
    case "AwaitExpression": {
      const remember = remembersRun(path) ? `${PAUSED_RUN} = ` : "";
      return edits.wrap(node, ` ${RUNTIME}.resume(${remember}${RUNTIME}.current, `, ")");
    }
    case "CallExpression":
    case "OptionalCallExpression":
      if (!isPromiseMethod(node.callee)) return;
      for (const callback of node.arguments) {
        if (callback.type !== "SpreadElement") edits.wrap(callback, `${RUNTIME}.reaction(`, ")");
      }
      return;
    case "ThrowStatement": {
      const isNew = node.argument.type === "NewExpression";
      return edits.wrap(node.argument, ` ${RUNTIME}.throwing(${isNew}, (`, "))");
    }
  }
}
