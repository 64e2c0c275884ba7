export {
  assertAllClose,
  assertAllCloseAccordingToType,
  assertAllEqual,
} from "../testing/assertions.ts";
export { computeGradientError } from "../testing/gradient-error.ts";
