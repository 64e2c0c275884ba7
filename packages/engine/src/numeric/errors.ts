// Names are spelled out because a minifier renames classes.

/** An argument has the right type and a wrong value or shape. */
export class ValueError extends Error {
  override readonly name: string = "ValueError";
}

/** A tensor's contents are wrong for the op, such as an index out of range. */
export class InvalidArgumentError extends Error {
  override readonly name: string = "InvalidArgumentError";
}

/** State is not ready, such as a variable that the session has not initialised. */
export class FailedPreconditionError extends Error {
  override readonly name: string = "FailedPreconditionError";
}

/** A tensor or a program needs more memory than the engine allows. */
export class ResourceExhaustedError extends Error {
  override readonly name: string = "ResourceExhaustedError";
}

/** The request is valid in TensorFlow, and Halfstep does not support it. */
export class UnimplementedError extends Error {
  override readonly name: string = "UnimplementedError";
}

/** A device or a task cannot be reached. */
export class UnavailableError extends Error {
  override readonly name: string = "UnavailableError";
}
