/** The Vite and Rolldown plugin that makes the modules of `src/assets.d.ts`. */
export function kernelAssets(): { name: string };
