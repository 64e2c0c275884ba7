let check: (() => void) | undefined;

/**
 * Installs a function that the engine calls between pieces of work, at moments when throwing
 * leaves no variable half-updated. It is called often, so it must return quickly.
 */
export function setInterruptCheck(next: (() => void) | undefined): void {
  check = next;
}

export function pollInterrupt(): void {
  check?.();
}
