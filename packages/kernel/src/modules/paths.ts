// A helper's path has forward slashes, and starts from the notebook's folder unless it is absolute.

const CODE_OR_JSON = /\.([cm]?[jt]s|[jt]sx|json)$/;
const IMPLIED_ENDINGS = [".ts", ".js", ".mjs", ".json", "/index.ts", "/index.js"];

/** Whether the specifier names one of the user's own files, and not a package or a URL. */
export function isFileSpecifier(specifier: string): boolean {
  return /^(\.{1,2}(\/|$)|\/|file:)/.test(specifier) && !/\/node_modules\/|\.node$/.test(specifier);
}

export const isTypeScript = (path: string): boolean => /\.([cm]?ts|tsx)$/.test(path);

/** Such a file is never CommonJS, even if it has no `import` or `export`. */
export const isEsModule = (path: string): boolean => /\.m[jt]s$/.test(path);

/** Whether the name ends like that of a data file, such as "iris.csv". */
export function isDataFile(path: string): boolean {
  return /[^./]\.\w+$/.test(path) && !CODE_OR_JSON.test(path);
}

/** The path that `name` means in the file at `from`, which is "" for a cell. */
export function resolvePath(name: string, from: string): string {
  const whole = /^(\/|[a-z]:)/i.test(name) ? name : from.replace(/[^/]*$/, "") + name;
  const steps: string[] = [];
  for (const step of whole.split("/")) {
    if (step === ".." && steps.length > 0 && steps.at(-1) !== "..") steps.pop();
    else if (step !== "." && step !== "") steps.push(step);
  }
  return (whole.startsWith("/") ? "/" : "") + steps.join("/");
}

/** The files that an import of `path` may mean, in the order in which they are tried. */
export function candidatesFor(path: string): string[] {
  if (!CODE_OR_JSON.test(path)) {
    const endings = path === "" ? ["index.ts", "index.js"] : IMPLIED_ENDINGS;
    return endings.map((ending) => path + ending);
  }
  // TypeScript has its users write "./helper.js" for helper.ts.
  return [...new Set([path, path.replace(/js$/, "ts")])];
}
