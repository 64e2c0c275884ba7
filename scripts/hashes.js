// What the build goes by to tell that nothing has changed. Paths start at the repository's root.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";

/** The files under `folder`, but for tests, hidden files and the folders in `except`. */
export function filesIn(folder, except = []) {
  if (!existsSync(folder) || except.includes(folder)) return [];
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (/^(node_modules|test)$|^\.|\.test\./.test(entry.name)) return [];
    const file = path.posix.join(folder, entry.name);
    return entry.isDirectory() ? filesIn(file, except) : [file];
  });
}

export function hashOf(files) {
  const hash = createHash("sha256");
  for (const file of files.toSorted()) hash.update(`${file}\0`).update(readFileSync(file));
  return hash.digest("hex");
}

/** Of all that a lesson's outputs depend on, besides its own text. */
export function hashOfKernel() {
  return hashOf(["package-lock.json", ...filesIn("packages"), ...filesIn("apps/cli")]);
}
