export { categorical } from "../ops/categorical.ts";
export {
  normal,
  shuffle,
  statelessNormal,
  statelessUniform,
  truncatedNormal,
  uniform,
} from "../ops/random.ts";
export { setSeed } from "../ops/seed.ts";
