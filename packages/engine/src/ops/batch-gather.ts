import type { Tensor } from "../core/tensor.ts";
import { ValueError } from "../numeric/errors.ts";
import { allAxes, formatShape, normalizeAxis, shapesAgree } from "../numeric/shape.ts";
import { cast } from "./cast.ts";
import { composite } from "./composite.ts";
import { gatherNd } from "./gather-nd.ts";
import { checkIndexDType } from "./indices.ts";
import { stack } from "./join.ts";
import { iota } from "./sequences.ts";
import { broadcastTo, reshape, shape as shapeOf, transpose } from "./shape.ts";
import { at } from "./slice.ts";

/** Each index with the position of its batch before it, along a new last axis. */
function withBatchPositions(indices: Tensor, batchDims: number): Tensor {
  // float64 holds every position, which the indices' own dtype may not.
  const wide = indices.dtype === "int32" ? "int32" : "float64";
  const positions = allAxes(batchDims).map((axis) => {
    const column = allAxes(indices.rank).map((each) => (each === axis ? -1 : 1));
    const steps = reshape(iota("gather", at(shapeOf(indices), axis)), column);
    return broadcastTo(cast(steps, wide), shapeOf(indices));
  });
  return stack([...positions, cast(indices, wide)], -1);
}

/** `gather`, done apart for each position along the leading axes that the operands share. */
export function gatherInBatches(
  params: Tensor,
  indices: Tensor,
  batchDims: number,
  givenAxis: number | undefined,
  name: string | undefined,
): Tensor {
  return composite("gather", { operands: [params, indices] }, () => {
    checkIndexDType(indices);
    const table = params.staticShape;
    const picks = indices.staticShape;
    const shapes = `${formatShape(table)} and ${formatShape(picks)}`;
    if (table === null || picks === null) {
      throw new ValueError(`batchDims needs known ranks, but the shapes are ${shapes}.`);
    }
    const shared = batchDims < 0 ? batchDims + picks.length : batchDims;
    const axis = normalizeAxis(givenAxis ?? shared, table.length);
    const fits = shared >= 0 && shared <= Math.min(axis, picks.length);
    if (!fits || !shapesAgree(table.slice(0, shared), picks.slice(0, shared))) {
      throw new ValueError(
        `with batchDims ${batchDims}, the shapes ${shapes} must begin with that many equal sizes, ` +
          `all before axis ${axis}.`,
      );
    }
    const coordinates = withBatchPositions(indices, shared);
    if (axis === shared) return gatherNd(params, coordinates, { name });
    const order = allAxes(table.length).toSpliced(axis, 1).toSpliced(shared, 0, axis);
    const picked = gatherNd(transpose(params, order), coordinates);
    const back = allAxes(picked.rank);
    back.splice(shared, 0, ...back.splice(picks.length, axis - shared));
    return transpose(picked, { perm: back, name });
  });
}
