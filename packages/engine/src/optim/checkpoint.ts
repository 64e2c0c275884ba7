// A checkpoint is a record of tensors by name, which `tf.io.encodeSafetensors` turns into a file.
import { recorderOf } from "../core/apply.ts";
import { withContext } from "../core/context.ts";
import { toTensor } from "../core/convert.ts";
import { Tensor } from "../core/tensor.ts";
import { group } from "../graph/control.ts";
import { placeholder } from "../graph/placeholder.ts";
import { Session } from "../graph/session.ts";
import { describe, isPlainObject } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import { checkArity, readOptions } from "../numeric/options.ts";
import { formatShape, sameShape } from "../numeric/shape.ts";
import { randomState } from "../ops/seed.ts";
import { behindView } from "../state/bfloat16-scope.ts";
import { checkVariable } from "../state/scatter.ts";
import type { Variable } from "../state/variable.ts";
import { checkOptimizer, type Optimizer } from "./optimizer.ts";
import { graphOfVariables } from "./state.ts";

const VERSION = 1;
const VERSION_KEY = "halfstep_checkpoint_version";

export type Checkpoint = Record<string, Tensor>;

/** Variables in lists and records, at any depth. Their keys and positions name them. */
export type VariableTree =
  Variable | readonly VariableTree[] | { readonly [key: string]: VariableTree };

export interface CheckpointOptions {
  variables: VariableTree;
  /** Adds its slots, step count, learning rate and loss scale, and the random stream. */
  optimizer?: Optimizer;
  /** Holds the values, if the variables are a graph's. */
  session?: Session;
}

/** A variable, or the random stream. */
type State = typeof randomState;

interface Target {
  readonly variables: ReadonlyMap<string, Variable>;
  readonly optimizer: Optimizer | undefined;
  readonly session: Session | undefined;
}

function variablesIn(caller: string, tree: unknown, path: string): [string, Variable][] {
  if (!Array.isArray(tree) && !isPlainObject(tree))
    return [[path, checkVariable(caller, behindView(tree))]];
  // A slash in a key is escaped, so that { "a/b": x } and { a: { b: y } } stay apart.
  return Object.entries(tree).flatMap(([key, child]) =>
    variablesIn(caller, child, `${path}/${key.replace(/[%/]/g, encodeURIComponent)}`),
  );
}

function readTarget(caller: string, options: CheckpointOptions): Target {
  const { variables, optimizer, session } = readOptions(caller, options, [
    "variables",
    "optimizer",
    "session",
  ]);
  const named = new Map(variablesIn(caller, variables, "variables"));
  if (session !== undefined && !(session instanceof Session)) {
    throw new TypeError(`${caller}: session must be a tf.Session, but it is ${describe(session)}.`);
  }
  for (const variable of named.values()) {
    if ([undefined, session?.graph.recorder].some((own) => own === recorderOf(variable))) continue;
    throw new ValueError(
      `${caller}: "${variable.name}" belongs to a graph. Give a { session } of that graph.`,
    );
  }
  return { variables: named, optimizer: optimizer && checkOptimizer(caller, optimizer), session };
}

const slotKey = (optimizer: Optimizer, path: string, slot: string): string =>
  `${optimizer.driver.rule.name}/${path}/${slot}`;
const rateKey = (optimizer: Optimizer): string => `${optimizer.driver.rule.name}/learning_rate`;

function stateOf({ variables, optimizer }: Target): Map<string, State> {
  const state = new Map<string, State>(variables);
  if (optimizer === undefined) return state;
  const { driver } = optimizer;
  for (const [path, variable] of variables) {
    for (const [name, slot] of driver.madeSlots(variable) ?? [])
      state.set(slotKey(optimizer, path, name), slot);
  }
  const shared = optimizer.sharedState(graphOfVariables([...variables.values()]));
  for (const [name, each] of Object.entries(shared)) state.set(`${driver.rule.name}/${name}`, each);
  if (driver.rate.isPlain) state.set(rateKey(optimizer), driver.rate.variable);
  return state.set("random_state", randomState);
}

function inGraphOf<T>(session: Session | undefined, callback: () => T): T {
  const recorder = session?.graph.recorder;
  return withContext({ recorder, tapes: [], autocast: undefined }, () =>
    recorder ? recorder.recordAfter([], callback) : callback(),
  );
}

/** All that a run needs to resume with the same bits. Later steps do not change it. */
export async function saveCheckpoint(options: CheckpointOptions): Promise<Checkpoint> {
  checkArity("saveCheckpoint", arguments, ["options"]);
  const target = readTarget("saveCheckpoint", options);
  const { session } = target;
  const reads = inGraphOf(session, () =>
    Object.fromEntries([...stateOf(target)].map(([key, state]) => [key, state.readValue()])),
  );
  const values = session ? await session.run(reads) : reads;
  // Encoding a file cannot wait for the GPU.
  await Promise.all(Object.values(values).map((value) => value.store().read()));
  return { [VERSION_KEY]: toTensor(VERSION, "int32"), ...values };
}

function refusal(reason: string): ValueError {
  return new ValueError(`restoreCheckpoint: ${reason} Nothing was changed.`);
}

function checkVersion(checkpoint: unknown): void {
  const stamp = isPlainObject(checkpoint) ? checkpoint[VERSION_KEY] : undefined;
  if (!(stamp instanceof Tensor) || stamp.size !== 1) {
    throw refusal(
      `expected a record from tf.train.saveCheckpoint, but got ${describe(checkpoint)}.`,
    );
  }
  if (stamp.item() === VERSION) return;
  throw refusal(
    `the checkpoint has version ${stamp.item()}, and this Halfstep reads ${VERSION}. Update Halfstep.`,
  );
}

/** The checkpoint, with what it may leave out: slots not yet made, and a rate that was scheduled. */
function withDefaults(
  checkpoint: Checkpoint,
  { variables, optimizer }: Target,
): Map<string, Tensor> {
  const values = new Map(Object.entries(checkpoint));
  values.delete(VERSION_KEY);
  if (optimizer === undefined) return values;
  const { driver } = optimizer;
  for (const [path, variable] of variables) {
    const keys = driver.slotNames().map((name) => slotKey(optimizer, path, name));
    if (keys.some((key) => values.has(key))) driver.slotsOf(variable);
    else if (values.has(path)) {
      for (const name of driver.madeSlots(variable)?.keys() ?? []) {
        values.set(slotKey(optimizer, path, name), driver.initialValue(name, values.get(path)!));
      }
    }
  }
  if (!driver.rate.isPlain) values.delete(rateKey(optimizer));
  else if (!values.has(rateKey(optimizer)))
    values.set(rateKey(optimizer), driver.rate.variable.readValue());
  return values;
}

function checkFit(key: string, value: unknown, { dtype, shape }: State): Tensor {
  if (!(value instanceof Tensor)) {
    throw refusal(
      `the checkpoint has no tensor "${key}". Give the variables and the optimizer that it was saved with.`,
    );
  }
  if (value.dtype === dtype && sameShape(value.shape, shape)) return value;
  throw refusal(
    `"${key}" is ${value.dtype} ${formatShape(value.shape)} in the checkpoint, but ${dtype} ${formatShape(shape)} here.`,
  );
}

/**
 * Puts back what `saveCheckpoint` took, into variables of the same structure and an optimizer of the
 * same kind. Without an optimizer it restores only the variables given. It does all or nothing.
 */
export async function restoreCheckpoint(
  checkpoint: Checkpoint,
  options: CheckpointOptions,
): Promise<void> {
  checkArity("restoreCheckpoint", arguments, ["checkpoint", "options"]);
  const target = readTarget("restoreCheckpoint", options);
  const { session, optimizer } = target;
  checkVersion(checkpoint);
  const values = inGraphOf(undefined, () => withDefaults(checkpoint, target));
  const state = stateOf(target);
  const writes = [...state].map(
    ([key, each]) => [each, checkFit(key, values.get(key), each)] as const,
  );
  const spare = optimizer && [...values.keys()].find((key) => !state.has(key));
  if (spare !== undefined) {
    throw refusal(
      `nothing here takes "${spare}". Give the variables and the options that it was saved with.`,
    );
  }
  if (session === undefined) {
    inGraphOf(undefined, () => writes.forEach(([each, value]) => each.assign(value)));
  } else await assignIn(session, writes);
  if (optimizer?.driver.rate.isPlain) {
    const rate = values.get(rateKey(optimizer))!;
    optimizer.driver.rate.noteRestored(rate.store().isOnHost ? rate.item() : await rate.array());
  }
}

async function assignIn(
  session: Session,
  writes: readonly (readonly [State, Tensor])[],
): Promise<void> {
  const { feedDict, assignAll } = inGraphOf(session, () => {
    const feeds = writes.map(
      ([{ dtype, shape }, value]) => [placeholder(dtype, { shape }), value] as const,
    );
    return {
      feedDict: feeds,
      assignAll: group(writes.map(([each], i) => each.assign(feeds[i][0]))),
    };
  });
  await session.run(assignAll, { feedDict });
}
