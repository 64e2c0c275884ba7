export type { LearningRate, Schedule } from "../optim/learning-rate.ts";
export { Optimizer } from "../optim/optimizer.ts";
export type { OptimizerOptions } from "../optim/options.ts";
export { AdamOptimizer } from "../optim/rules/adam.ts";
export { GradientDescentOptimizer } from "../optim/rules/gradient-descent.ts";
export { MomentumOptimizer } from "../optim/rules/momentum.ts";
