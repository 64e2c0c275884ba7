// Ids outlive every context, as they key caches.
let latest = 0;

/** A number that no earlier call in this thread has returned. */
export function uniqueId(): number {
  return ++latest;
}
