import { labelled } from "../../core/apply.ts";
import { eagerly } from "../../core/context.ts";
import { type Application, findOp } from "../../core/op.ts";
import type { NodeDef } from "../../core/operation.ts";
import type { VariableStorage } from "../../core/source.ts";
import { Tensor } from "../../core/tensor.ts";
import { mapTree } from "../../core/tree.ts";
import { describe, isPlainObject } from "../../numeric/describe.ts";
import { dtypeInfo } from "../../numeric/dtype.ts";
import { ValueError } from "../../numeric/errors.ts";
import { stream } from "../../ops/seed.ts";
import type { Variable } from "../../state/variable.ts";
import type { GraphNode } from "../node.ts";
import type { GraphRecorder } from "../recorder.ts";
import { type Attrs, writeAttr } from "./attr-value.ts";
import { Call } from "./call.ts";
import { digestOf, type Note, NOTE_ATTR, OWN_PREFIX, type PlainNode, writeNote } from "./note.ts";
import { camelCase, type GraphDef } from "./proto.ts";
import { SOURCES, WRITES } from "./tables.ts";
import { runtimeName } from "./types.ts";
import { WRITERS } from "./writers.ts";

/** TensorFlow 2.19's, against which the form is checked. */
const PRODUCER = 2129;
const INITIALIZER = /(^|\/)init(_\d+)?$/;
const FOR_EIGHT_BITS = /^(Const|Placeholder|Cast|Identity)$/;

function callFor(node: GraphNode): Call | false {
  const { application, inputs, type } = node;
  if (application !== undefined) {
    return WRITERS[type]?.(inputs, application.attrs, application.output, type) ?? false;
  }
  return new Call(type, inputs, type === "NoOp" ? {} : { T: inputs.map(({ dtype }) => dtype) });
}

function runsInTensorFlow({ type, inputs, outputs, application }: GraphNode): boolean {
  const { accumulate, rounding, saturate } = (application?.attrs ?? {}) as Attrs;
  const has = ({ dtype }: Tensor): boolean =>
    runtimeName(dtype) !== undefined && (!dtype.startsWith("float8") || FOR_EIGHT_BITS.test(type));
  return !accumulate && !rounding && !saturate && inputs.every(has) && outputs.every(has);
}

function isPlainData(value: unknown): boolean {
  if (Array.isArray(value) || isPlainObject(value)) return Object.values(value).every(isPlainData);
  return (
    value === null || Number.isFinite(value) || /^(string|boolean|undefined)$/.test(typeof value)
  );
}

function ownAttrs({ op, attrs }: Application): unknown {
  const registered = findOp(op.type);
  if (op.lower === registered?.lower && op.gradient === registered.gradient && isPlainData(attrs)) {
    return attrs;
  }
  throw new ValueError(
    `${op.label} holds a JavaScript function, which a GraphDef cannot. Build the graph without it.`,
  );
}

function freeName({ recorder, name }: GraphNode, role: string): string {
  let free = `${name}/${role}`;
  while (recorder.byName.has(free)) free += "_";
  return free;
}

const shortName = (tensor: Tensor): string => tensor.name.replace(/:0$/, "");

function inputName(tensor: Tensor): string {
  return WRITES.test(tensor.op.type)
    ? freeName(tensor.op as GraphNode, "result")
    : shortName(tensor);
}

/** The nodes of a tree of calls. The root comes last, under the operation's own name. */
function flatten(node: GraphNode, root: Call): PlainNode[] {
  const controls = node.controlInputs.map(({ name }) => `^${name}`);
  const nodes = [] as PlainNode[];
  const names = new Map<Call, string>();
  const visit = (item: Tensor | Call): string => {
    if (item instanceof Tensor) return inputName(item);
    if (!names.has(item)) {
      const { op, attrs } = item;
      const input = item.inputs.map(visit).concat(item === root || op !== "Const" ? controls : []);
      const name = item === root ? node.name : freeName(node, `${op}_${nodes.length}`);
      nodes.push({ name, op, input, attrs });
      names.set(item, item.port === 0 ? name : `${name}:${item.port}`);
    }
    return names.get(item)!;
  };
  visit(root);
  return nodes;
}

function annotate(node: PlainNode, note: Note): void {
  node.attrs = { ...node.attrs, [NOTE_ATTR]: writeNote(note) };
}

/** A variable from outside the graph takes its value along, with an op that assigns it in TensorFlow. */
function describeVariable(node: GraphNode, handle: PlainNode): PlainNode[] {
  const outside = node.recorder.outsideVariables.get(node);
  const variable = (outside ?? node.outputs[0]) as Tensor & Pick<Variable, "trainable">;
  const trainable = variable.trainable ? undefined : false;
  if (outside === undefined) {
    if (trainable === false) annotate(handle, { trainable });
    return [handle];
  }
  const first = node.recorder.perSession.get(outside);
  const { dtype, shape, source } = outside;
  const value = first ?? new Tensor(dtype, shape, (source as VariableStorage).borrow());
  const parts = [freeName(node, "initial_value"), freeName(node, "Assign")];
  annotate(handle, {
    trainable,
    parts,
    outside: first ? "perSession" : outside === stream ? "randomStream" : "live",
  });
  const prefix = handle.op.slice(0, -node.type.length);
  const attrs = { dtype, ...(prefix && { [NOTE_ATTR]: writeNote({}) }) };
  return [
    handle,
    { name: parts[0], op: `${prefix}Const`, input: [], attrs: { ...attrs, value } },
    { name: parts[1], op: `${prefix}AssignVariableOp`, input: [node.name, parts[0]], attrs },
  ];
}

function ownForm(node: GraphNode, spelled: Call | false): PlainNode[] {
  const holdsAll = SOURCES.test(node.type) || node.application === undefined;
  const attrs = holdsAll ? (spelled as Call).attrs : {};
  const nodes = flatten(node, new Call(OWN_PREFIX + node.type, node.inputs, attrs));
  annotate(nodes[0], { attrs: holdsAll ? undefined : ownAttrs(node.application!) });
  return nodes;
}

function plainNodesOf(node: GraphNode): PlainNode[] {
  const spelled = eagerly(() => callFor(node));
  const isOwn = !spelled || !runsInTensorFlow(node);
  const nodes = isOwn ? ownForm(node, spelled) : flatten(node, spelled);
  const main = nodes.at(-1)!;
  // Outside variables, such as a learning rate, have their values here but must be given them there.
  if (node.type === "NoOp" && INITIALIZER.test(node.name)) {
    for (const handle of node.recorder.outsideVariables.keys()) {
      main.input.push(`^${freeName(handle as GraphNode, "Assign")}`);
    }
  }
  if (node.type === "VarHandleOp") return describeVariable(node, main);
  const isAsItWas =
    nodes.length === 1 &&
    // An ellipsis does not say how many axes it stood for.
    node.type !== "Einsum" &&
    main.op === node.type &&
    (spelled as Call).inputs?.length === node.inputs.length;
  if (isOwn || isAsItWas) return nodes;
  annotate(main, {
    type: node.type,
    attrs: ownAttrs(node.application!),
    inputs: node.inputs.map(shortName),
    parts: nodes.slice(0, -1).map(({ name }) => name),
    digest: digestOf(nodes),
  });
  return nodes;
}

function toNodeDef({ name, op, input, attrs }: PlainNode, { device }: GraphNode): NodeDef {
  const keys = Object.keys(attrs).sort();
  const attr = Object.fromEntries(keys.map((key) => [key, writeAttr(key, attrs[key])]));
  return {
    name,
    op,
    ...(input.length > 0 && { input }),
    ...(device && { device }),
    ...(keys.length > 0 && { attr }),
  };
}

function writing<T>(caller: string, { name }: GraphNode, callback: () => T): T {
  return labelled(`${caller}: the operation "${name}"`, callback);
}

export function nodeDefOf(node: GraphNode): NodeDef {
  return writing("nodeDef", node, () =>
    toNodeDef(
      plainNodesOf(node).find(({ name }) => name === node.name)!,
      node,
    ),
  );
}

/** By TensorFlow's name for it, or by the option's where TensorFlow has none, as for `accumulate`. */
export function attrOf(node: GraphNode, name: string): unknown {
  const spelled = callFor(node);
  const theirs =
    spelled && spelled.op === node.type
      ? spelled.attrs
      : { T: (node.inputs[0] ?? node.outputs[0]).dtype, ...(spelled && spelled.attrs) };
  const own = (node.application?.attrs ?? {}) as Attrs;
  if (Object.hasOwn(theirs, name)) return copyOf(theirs[name]);
  if (Object.hasOwn(own, camelCase(name))) return copyOf(own[camelCase(name)]);
  throw new ValueError(
    `getAttr: the operation "${node.name}" has no attr named ${describe(name)}. ` +
      `It has ${Object.keys(theirs).join(", ") || "none"}.`,
  );
}

/** So that changing what `getAttr` returned changes no graph. */
function copyOf(value: unknown): unknown {
  return mapTree(value, (leaf) => leaf);
}

function checkTotalSize(nodes: readonly GraphNode[]): void {
  let bytes = 0;
  for (const { type, outputs } of nodes) {
    if (type === "Const") bytes += (outputs[0].size * dtypeInfo(outputs[0].dtype).bits) / 8;
  }
  if (bytes < 2 ** 31) return;
  throw new ValueError(
    `toGraphDef: a GraphDef cannot be larger than 2GB, and this graph's constants take ${bytes} ` +
      `bytes. Feed the data to placeholders.`,
  );
}

export function toGraphDef({ nodes }: GraphRecorder): GraphDef {
  checkTotalSize(nodes);
  const consumed = new Set(nodes.flatMap(({ inputs }) => inputs.map(({ op }) => op)));
  const written = nodes.flatMap((node) =>
    writing("toGraphDef", node, () => {
      const plain = plainNodesOf(node);
      if (WRITES.test(node.type) && consumed.has(node)) {
        const [{ op, dtype }] = node.inputs;
        const input = [op.name, `^${node.name}`];
        plain.push({
          name: freeName(node, "result"),
          op: "ReadVariableOp",
          input,
          attrs: { dtype },
        });
      }
      return plain.map((each) => toNodeDef(each, node));
    }),
  );
  return { node: written, versions: { producer: PRODUCER } };
}
