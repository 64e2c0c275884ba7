import type { RequestListener, Server } from "node:http";

export interface Site {
  url: string;
  extras: Map<string, string>;
  holdBack(pattern: RegExp): void;
  release(): void;
  released(): Promise<void>;
  close(): Promise<void>;
}

export const SITE_FOLDER: string;
export function serveSite(): Promise<Site>;
export function listen(
  handler: RequestListener,
): Promise<{ server: Server; origin: string; close: () => Promise<void> }>;
