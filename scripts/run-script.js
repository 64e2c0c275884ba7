import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));

/**
 * Runs a script in a process of its own, and exits if that fails. All that it prints goes to
 * stderr, because `npm pack --json` runs the build and needs stdout for itself.
 */
export async function runScript(...args) {
  // A caller's NODE_ENV, such as a test runner's, would get React's development build.
  const env = { ...process.env, NODE_ENV: "production" };
  const stdio = ["ignore", process.stderr, process.stderr];
  const [code] = await once(spawn(process.execPath, args, { cwd: ROOT, env, stdio }), "exit");
  if (code !== 0) process.exit(1);
}
