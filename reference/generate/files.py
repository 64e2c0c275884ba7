"""Array files as NumPy writes them, for the readers. Run alone: python files.py ../data/files.json"""

import base64
import io
import json
import sys

import ml_dtypes
import numpy as np

NUMERIC = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]


def spell(value):
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, complex):
        return [value.real, value.imag]
    return value if isinstance(value, (bool, float)) else str(value)


def record(array):
    dtype = "string" if array.dtype.kind in "SU" else array.dtype.name
    values = [spell(value) for value in array.ravel().tolist()]
    return {"dtype": dtype, "shape": list(array.shape), "values": values}


def sample(code):
    kind = np.dtype(code).kind
    if kind in "iu":
        limits = np.iinfo(code)
        return np.array([[limits.min, 1, 2], [3, 100, limits.max]], code)
    values = np.array([[0.1, -2.5, 3], [1e-7, 500, -0.75]])
    return (values * (1 + 2j) if kind == "c" else values).astype(code)


def arrays():
    for code in NUMERIC:
        yield code, sample(code)
        yield f"big-endian {code}", sample(code).astype(f">{code}")
    yield "bool", np.array([True, False])
    yield "scalar", np.array(1.5)
    yield "empty", np.zeros((2, 0, 5), "f4")
    yield "text", np.array(["a\0b", "", "é😀"])
    yield "big-endian text", np.array(["ab", "é"], ">U2")
    yield "bytes", np.array([b"ab", b"c"])
    yield "fortran", np.asfortranarray(np.arange(24, dtype="i2").reshape(2, 3, 4))
    yield "bfloat16", sample("f4").astype(ml_dtypes.bfloat16)
    yield "float8_e5m2", sample("f4").astype(ml_dtypes.float8_e5m2)


def written(write):
    stream = io.BytesIO()
    write(stream)
    return base64.b64encode(stream.getvalue()).decode()


def cases():
    for name, array in arrays():
        yield {"name": name, "npy": written(lambda f, a=array: np.save(f, a)), "output": record(array)}
    w = sample("f4")
    for version in (2, 3):
        npy = written(lambda f, v=version: np.lib.format.write_array(f, w, (v, 0)))
        yield {"name": f"version {version}", "npy": npy, "output": record(w)}
    named = {"w": w, "layer/é": sample("i8")}
    outputs = {name: record(array) for name, array in named.items()}
    for save in (np.savez, np.savez_compressed):
        yield {"name": save.__name__, "npz": written(lambda f, s=save: s(f, **named)), "outputs": outputs}


if __name__ == "__main__":
    source = json.dumps({"numpy": np.__version__, "ml_dtypes": ml_dtypes.__version__})
    lines = ",\n".join(json.dumps(case) for case in cases())
    with open(sys.argv[1], "w") as out:
        out.write(f'{{"source": {source}, "cases": [\n{lines}\n]}}\n')
