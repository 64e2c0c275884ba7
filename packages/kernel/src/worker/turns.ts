interface Turn {
  /** Undefined until what it needs has arrived. */
  act: (() => void) | undefined;
}

/** Runs actions in the order in which they came: at once, unless an earlier one is waiting. */
export class Turns {
  private line: Turn[] = [];
  private next = 0;

  take(act: () => void): void {
    if (this.line.length === 0) act();
    else this.line.push({ act });
  }

  /** If the value does not come, its turn is passed over and the promise rejects. */
  async takeWith<Value>(coming: Promise<Value>, accept: (value: Value) => void): Promise<void> {
    const turn: Turn = { act: undefined };
    this.line.push(turn);
    try {
      const value = await coming;
      turn.act = () => accept(value);
    } finally {
      turn.act ??= () => undefined;
      while (this.line[this.next]?.act) this.line[this.next++].act!();
      if (this.next === this.line.length) this.flush();
    }
  }

  /** Runs those that are ready, and gives up on the others. */
  flush(): void {
    const rest = this.line.slice(this.next);
    [this.line, this.next] = [[], 0];
    for (const { act } of rest) act?.();
  }
}
