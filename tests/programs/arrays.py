"""Array work for some seconds: arrays.py KIND SECONDS [STEPS]. It prints its steps a second."""

import sys
import time
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg


def prepare(kind: str) -> Callable[[], object]:
    if kind == "add":
        a, b, c = (np.full(40_000_000, 1.0) for _ in range(3))
        return lambda: np.add(a, b, out=c)
    if kind == "dgemv":
        matrix, vector = np.full((10_000, 10_000), 1.0), np.full(10_000, 1.0)
        return lambda: matrix @ vector
    if kind == "dgemm":
        square = np.full((2000, 2000), 1.0)
        return lambda: square @ square
    if kind == "cg":
        size = 2500**2
        diagonals = np.outer([-1.0, -1.0, 4.0, -1.0, -1.0], np.ones(size))
        laplacian = sparse.dia_matrix((diagonals, [-2500, -1, 0, 1, 2500]), shape=(size, size)).tocsr()
        return lambda: cg(laplacian, np.ones(size), maxiter=10)
    raise SystemExit(f"there is no kind {kind}")


step = prepare(sys.argv[1])
start = time.monotonic()
steps = 0
while steps < int(sys.argv[3]) if len(sys.argv) > 3 else time.monotonic() - start < float(sys.argv[2]):
    step()
    steps += 1
print(steps / (time.monotonic() - start))
