let run = 0;

/** Marks the start of a notebook cell's run, which may then replace the variables that it named before. */
export function startRun(): void {
  run++;
}

export function currentRun(): number {
  return run;
}
