export function storeForOffline(): void {
  // Plain HTTP and some private windows have no service workers, and so no offline copy.
  navigator.serviceWorker?.register("service-worker.js").catch(() => undefined);
}
