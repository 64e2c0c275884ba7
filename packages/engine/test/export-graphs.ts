// Prints the portable graphs with their results, for reference/generate/check_graphs.py to run.
import { PORTABLE } from "./graph-programs.ts";
import { build, flatValues, runSteps, X } from "./graphs.ts";

for (const [name, program] of Object.entries(PORTABLE)) {
  for (const shape of [
    [2, 3],
    [null, 3],
  ]) {
    const { graph, fetches } = build(program, shape);
    const values = (await runSteps(graph, fetches)).map((x) => ({
      dtype: x.dtype,
      shape: x.shape,
      values: flatValues(x).map(String),
    }));
    console.log(
      JSON.stringify({
        name: `${name} ${JSON.stringify(shape)}`,
        graph: graph.toGraphDef(),
        x: X,
        fetches,
        values,
      }),
    );
  }
}
