// Installs the locked dependencies, unless this very lock file is installed already.
import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const root = new URL("..", import.meta.url);
const stamp = new URL("node_modules/.lock-hash", root);
const lockHash = createHash("sha256")
  .update(readFileSync(new URL("package-lock.json", root)))
  .digest("hex");

if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== lockHash) {
  // Scripts stay off because `prepare` would build, and each caller builds for itself.
  execSync("npm ci --ignore-scripts --include=dev --no-audit --no-fund", {
    cwd: root,
    stdio: "inherit",
  });
  writeFileSync(stamp, lockHash);
}
