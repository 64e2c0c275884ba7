// Which call an error should speak of. `repeat` is made of `gather`, but its user never wrote that.
import { ResourceExhaustedError } from "../numeric/errors.ts";
import type { UserCall } from "../numeric/limits.ts";
import { context, withContext } from "./context.ts";
import type { Application } from "./op.ts";

/** The composite op or the gradient that the running code is part of, if any. */
export function enclosingCall(): UserCall | undefined {
  return context().call;
}

/** Counts the callback's ops as part of this call, if there is one. */
export function asPartOf<T>(call: UserCall | undefined, callback: () => T): T {
  return call === undefined ? callback() : withContext({ call }, callback);
}

/** The call that one use of an op belongs to: that of a composite op, or else its own. */
export function userCallOf({
  op,
  inputs,
  partOf,
}: Pick<Application, "op" | "inputs" | "partOf">): UserCall {
  if (partOf !== undefined) return partOf;
  // Shapes, seeds and scalars are inputs too, but only the tensors of data say why an op is large.
  const data = inputs.filter(
    ({ staticShape }, i) =>
      op.traits.kind !== "draw" && !op.shapeOnly?.includes(i) && staticShape?.length !== 0,
  );
  return { label: op.label, operands: data.map(({ staticShape }) => staticShape) };
}

/** A back end that runs out of memory knows no op, so its error gets the call's name here. */
export function withCallNamed(error: unknown, { label }: UserCall): unknown {
  if (!(error instanceof ResourceExhaustedError) || error.message.startsWith(`${label}:`)) {
    return error;
  }
  return new ResourceExhaustedError(`${label}: ${error.message}`, { cause: error.cause });
}
