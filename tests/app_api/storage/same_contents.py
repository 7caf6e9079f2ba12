"""Usage: same_contents.py FOLDER FILE...

Fails unless each snapshot or checkpoint has the fields and particles of the file of that name in the folder.
"""

import sys
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.testing import assert_equal


def arrays_in(path: Path) -> dict[str, Any]:
    """The order of particles depends on the ranks, so their values are sorted."""
    arrays = {}

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and name.startswith(("data/", "fields/", "particles/")):
            bits = item[()].view(f"u{item.dtype.itemsize}")
            arrays[name] = np.sort(bits, axis=0) if "particles/" in name else bits

    with h5py.File(path) as file:
        file.visititems(note)
    assert arrays
    return arrays


for path in map(Path, sys.argv[2:]):
    assert_equal(arrays_in(path), arrays_in(Path(sys.argv[1], path.name)), str(path))
print(len(sys.argv) - 2, "are the same")
