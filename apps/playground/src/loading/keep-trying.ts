const FIRST_PAUSE_MS = 1_000;
const LONGEST_PAUSE_MS = 30_000;

const pauses = new Set<() => void>();

/** Ends the pause of every load that is waiting for another try. */
export function tryAgainNow(): void {
  for (const end of pauses) end();
}

function pause(milliseconds: number): Promise<void> {
  addEventListener("online", tryAgainNow);
  return new Promise((resolve) => {
    const timer = setTimeout(end, milliseconds);
    function end(): void {
      clearTimeout(timer);
      pauses.delete(end);
      resolve();
    }
    pauses.add(end);
  });
}

/** Calls `load` until it succeeds: after a pause that doubles, or when the network comes back. */
export async function keepTrying<Loaded>(
  load: () => Promise<Loaded>,
  onFailure: (error: unknown) => void = console.warn,
): Promise<Loaded> {
  for (let delay = FIRST_PAUSE_MS; ; delay = Math.min(2 * delay, LONGEST_PAUSE_MS)) {
    try {
      return await load();
    } catch (error) {
      onFailure(error);
      await pause(delay);
    }
  }
}
