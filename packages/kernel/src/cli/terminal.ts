/** What the command needs from its process. */
export interface Terminal {
  out(text: string): void;
  err(text: string): void;
  /** Aborted by Ctrl+C or a request to terminate. */
  stop: AbortSignal;
}
