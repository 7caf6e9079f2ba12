"""The time of one complex transform of a cube with ducc, in place and on two threads. Usage: ducc_probe.py N"""

import sys
import time

import ducc0
import numpy as np

x = ducc0.misc.make_noncritical(np.zeros((int(sys.argv[1]),) * 3, complex))
best = float("inf")
for _ in range(10):
    start = time.perf_counter()
    ducc0.fft.c2c(x, out=x, nthreads=2)
    ducc0.fft.c2c(x, out=x, forward=False, nthreads=2)
    best = min(best, time.perf_counter() - start)
print(f"transform {best / 2 * 1e3:.3f} ms")
