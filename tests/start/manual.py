"""Reads the pages of the manual."""

import re
from dataclasses import dataclass
from pathlib import Path

from support.terminal import SOURCE

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    line: int


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    return [Block(block[1], block[2], text.count("\n", 0, block.start(2)) + 1) for block in FENCED.finditer(text)]


def prose_of(page: Path) -> str:
    return FENCED.sub("", page.read_text())
