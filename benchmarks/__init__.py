"""Measurements against peers. Run each from the repository's root: python -m benchmarks.NAME."""

import os

# Every contender gets one thread. The libraries read these when they are first imported.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"
