import type { Plugin } from "vite";

/** Sends the site's dynamic imports through `src/loading/import-chunk.ts`, which says why. */
export function retryableImports(): Plugin {
  return {
    name: "halfstep:retryable-imports",
    apply: "build",
    transformIndexHtml: {
      order: "pre",
      handler: (html) =>
        html.replace(
          '<script type="module"',
          '<script type="module" src="./src/loading/import-chunk.ts"></script>$&',
        ),
    },
    generateBundle: {
      // Vite looks for `import()` to learn what it should preload, so this comes after that.
      order: "post",
      handler(_, bundle) {
        for (const file of Object.values(bundle)) {
          if (file.type !== "chunk") continue;
          file.code = file.code.replace(
            /\bimport\(([`"]\.\/([\w.-]+)[`"])\)/g,
            (call, path, name) => (`assets/${name}` in bundle ? `halfstepImport(${path})` : call),
          );
        }
      },
    },
  };
}
