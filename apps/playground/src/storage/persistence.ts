// A browser may clear a site's storage when the disk is full, and Safari does after seven days
// without a visit, unless it has agreed to keep it.
import { createStore } from "zustand/vanilla";

const ASKED_KEY = "halfstep-persistence-asked";
const WARNED_KEY = "halfstep-persistence-warned";
/** Firefox puts the question to the user, and other browsers may agree after more visits. */
const ASK_AGAIN_MS = 24 * 60 * 60 * 1000;

/** Whether the page shows that the browser has refused. */
export const persistenceWarning = createStore(() => false);

/** Plain HTTP has no `navigator.storage`. */
export async function isPersistent(): Promise<boolean> {
  return (await navigator.storage?.persisted?.().catch(() => false)) ?? false;
}

/** Asks the browser to keep this site's storage, and warns of its first refusal. */
export async function requestPersistence(): Promise<void> {
  const askedAt = Number(localStorage.getItem(ASKED_KEY));
  if (Date.now() - askedAt < ASK_AGAIN_MS || (await isPersistent())) return;
  localStorage.setItem(ASKED_KEY, String(Date.now()));
  const isGranted = await navigator.storage?.persist?.().catch(() => false);
  if (isGranted || localStorage.getItem(WARNED_KEY) !== null) return;
  persistenceWarning.setState(true);
  localStorage.setItem(WARNED_KEY, "true");
}
