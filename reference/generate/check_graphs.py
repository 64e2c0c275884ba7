"""Runs Halfstep's graphs in TensorFlow, and fails unless it accepts them and agrees.

npx tsx packages/engine/test/export-graphs.ts | python reference/generate/check_graphs.py
"""

import json
import sys
from typing import Any

import numpy as np
from google.protobuf import json_format
from runtime import REFUSALS, fresh_session, tf


def agrees(theirs: Any, dtype: str, ours: dict[str, Any]) -> bool:
    array = np.asarray(theirs, dtype=object if dtype == "string" else None)
    if dtype != ours["dtype"] or list(array.shape) != ours["shape"]:
        return False
    flat = array.ravel()
    if dtype == "string":
        return [text.decode() for text in flat] == ours["values"]
    if "int" in dtype or dtype == "bool":
        return [str(int(value)) for value in flat] == ours["values"]
    numbers = flat.astype(np.complex128).view(np.float64) if "complex" in dtype else flat
    expected = [float(value) for value in ours["values"]]
    return np.allclose(numbers.astype(np.float64), expected, 1e-5, 1e-5, equal_nan=True)


def faults_of(case: dict[str, Any]) -> list[str]:
    with fresh_session() as session:
        tf.import_graph_def(json_format.ParseDict(case["graph"], tf.GraphDef()), name="")
        session.run("init")
        tensors = [session.graph.get_tensor_by_name(name) for name in case["fetches"]]
        results = [value for _ in range(2) for value in session.run(tensors, {"x:0": case["x"]})]
    return [
        f"{tensor.name} is {value!r}, and in Halfstep {ours}"
        for tensor, value, ours in zip(tensors * 2, results, case["values"], strict=True)
        if not agrees(value, tensor.dtype.name, ours)
    ]


def main() -> None:
    cases = [json.loads(line) for line in sys.stdin]
    failed = 0
    for case in cases:
        try:
            faults = faults_of(case)
        except REFUSALS as error:
            faults = [str(error)[:400]]
        failed += bool(faults)
        for fault in faults:
            print(f"{case['name']}: {fault}")
    print(f"TensorFlow {tf.__version__} agrees on {len(cases) - failed} of {len(cases)} graphs.")
    sys.exit(failed > 0 or not cases)


if __name__ == "__main__":
    main()
