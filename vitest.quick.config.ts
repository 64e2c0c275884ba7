// `npm run test:quick`: the unit tests, less the slowest files, in under two minutes on two cores.
import { mergeConfig } from "vitest/config";
import everything from "./vitest.config.ts";

const SLOW = [
  // They train models, or run whole lessons and pages of the manual.
  "apps/playground/test/lessons/part-*",
  "apps/playground/test/manual/**",
  "packages/*/src/manual.test.ts",
  "packages/viz/src/lab/**",
  "packages/engine/src/layers/{layers,networks,torch}.test.ts",
  "packages/engine/src/optim/{behaviour,mnist}.test.ts",
  "packages/engine/src/precision/{compare,healthy,healthy-models,healthy-programs,model-faults,near-misses,remedy,reports,training-faults}.test.ts",
  "packages/engine/src/precision/audit/audit.test.ts",
  "packages/engine/src/quant/recipe.test.ts",
  "packages/engine/src/model/model.test.ts",
  // They sweep many values, shapes or programs.
  "packages/engine/src/{cliffs,equivalence,options}.test.ts",
  "packages/engine/src/{ops,optim,state}/reference.test.ts",
  "packages/engine/src/precision/{causes,hidden-faults,random-formulas}.test.ts",
  "packages/engine/src/autodiff/gradients.test.ts",
  "packages/engine/src/backends/wasm/**",
  "packages/engine/src/graph/{graph,def/round-trip}.test.ts",
  "packages/engine/src/optim/every-rule.test.ts",
  "packages/engine/src/compiler/functions.test.ts",
  "packages/engine/src/io/arrays.test.ts",
  "packages/engine/src/ops/{cast,limits,random,windows-back}.test.ts",
  "packages/engine/src/quant/quantize.test.ts",
  "packages/engine/src/state/variable.test.ts",
  "packages/engine/src/trace/{jit,jit-differential}.test.ts",
  "packages/export/src/limits.test.ts",
  "packages/viz/src/{exports,views,graph/graph,race/endings,race/race}.test.ts",
  // They start many kernels or threads, or TypeScript's compiler.
  "apps/cli/src/command/command.test.ts",
  "apps/playground/src/embed/widget.test.ts",
  "apps/playground/src/language/**",
  "apps/playground/src/shell/answers.test.ts",
  "apps/playground/src/session/{session,source-places,staleness}.test.ts",
  "packages/engine/src/cluster/**",
  "packages/kernel/src/sweep/**",
  "packages/kernel/src/{cells,cluster,precision,cells/options,modules/modules}.test.ts",
  "packages/kernel/src/{engine,interrupt,cells/scope,client/client}.test.ts",
  "scripts/{browsers,docs}.test.js",
];

export default mergeConfig(everything, { test: { exclude: SLOW } });
