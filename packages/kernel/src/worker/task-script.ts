/** The function that the build wraps this whole bundle in. */
declare const halfstepScript: () => unknown;

/** The sandbox can load no second file, so a cluster's tasks run this very script. */
export function taskScript(): string {
  return `(${String(halfstepScript)})().serveTask`;
}
