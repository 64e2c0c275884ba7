import { withContext } from "../core/context.ts";
import { currentGraph } from "../graph/recorder.ts";
import { checkArity } from "../numeric/options.ts";
import { Variable } from "../state/variable.ts";

const NAME = "global_step";

/** The graph's int64 step count, for the `globalStep` of `minimize`. It is made on first use. */
export function getOrCreateGlobalStep(): Variable {
  checkArity("getOrCreateGlobalStep", arguments, []);
  const graph = currentGraph("getOrCreateGlobalStep");
  const make = (): Variable => new Variable(0n, { name: NAME, trainable: false });
  return (
    graph.variables.find(({ op }) => op.name === NAME) ??
    withContext({ namePrefix: "" }, () => graph.recordAfter([], make))
  );
}
