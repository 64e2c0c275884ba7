/** The global through which compiled cells reach the worker's `Runtime`, and our names' prefix. */
export const RUNTIME = "$halfstep";

/** Takes our additions out of what the JavaScript engine says about a cell's code. */
export function withoutRuntimeNames(text: string): string {
  return text
    .replace(
      /Cannot assign to read only property '(.*)' of object '\[object (global|\w+GlobalScope)\]'/,
      "Assignment to constant variable $1.",
    )
    .replace(/\(0 ?, \$halfstep\.\w+\.([^)]+)\)/g, "$1")
    .replace(/\$halfstep\.(builtin|global|const|let)\.|\$halfstep_(\d+\.|hoisted_)/g, "")
    .replace(/\$halfstep\.resume\(\.\.\.\)/g, "(intermediate value)");
}
