"""What the tests in Python share. CTest names the build folder in RONDO_TEST_BUILD."""

import os
from pathlib import Path

import pytest
from support.terminal import BUILD, Terminal


@pytest.fixture
def terminal(tmp_path: Path) -> Terminal:
    return Terminal(tmp_path, f"{BUILD}/bin:{os.environ['PATH']}")
