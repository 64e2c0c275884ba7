// `npm run build`: the package, the command and the site, with every lesson's outputs.
import { hashOfKernel } from "./hashes.js";
import { buildLessons, NOTEBOOK_FOLDERS } from "./lessons.js";
import { ROOT, runScript } from "./run-script.js";

process.chdir(ROOT);
await runScript("scripts/build-program.js");

const kernelHash = hashOfKernel();
const onRun = (lesson) => console.error(`Running ${lesson}, to ship it with its outputs…`);
for (const folders of NOTEBOOK_FOLDERS) await buildLessons({ ...folders, kernelHash, onRun });
