"""The tree keeps to the order of folders that docs/architecture.md gives."""

import re
from pathlib import Path

from manual import blocks_of
from support.terminal import SOURCE

INCLUDE = re.compile(r'^#include [<"](.+)[>"]', re.MULTILINE)


def documented_order() -> dict[str, list[str]]:
    """The folders of each library, from the lowest library to the highest."""
    (block,) = [each.text for each in blocks_of(SOURCE / "docs/architecture.md") if each.text.startswith("topology/")]
    parts = re.split(r"^(\S+)/ ", block, flags=re.MULTILINE)[1:]
    return {library: folders.replace("<", " ").split() for library, folders in zip(parts[::2], parts[1::2])}


ORDER = documented_order()


def library_of(path: Path) -> str:
    return max((each for each in ORDER if path.is_relative_to(each)), key=len)


def sources() -> list[Path]:
    found = [path for library in ORDER for pattern in ("*.[ch]pp", "*.h") for path in (SOURCE / library).rglob(pattern)]
    # The project that `rondo new` copies is a user's program.
    return sorted({path.relative_to(SOURCE) for path in found if not path.is_relative_to(SOURCE / "launch/new")})


def folder_of(path: Path) -> str:
    return path.relative_to(library_of(path)).parts[0]


def resolved(name: str) -> Path | None:
    """The file of the tree that an include names, if any."""
    places = [Path(name)] + [Path(library, "include", name) for library in ORDER]
    return next((place for place in places if (SOURCE / place).is_file()), None)


def may_include(user: Path, used: Path) -> bool:
    libraries = list(ORDER)
    mine, theirs = library_of(user), library_of(used)
    if folder_of(user) == "include" and folder_of(used) != "include":
        return False
    if mine != theirs:
        return libraries.index(theirs) < libraries.index(mine) and theirs != "app_api/mpi"
    return folder_of(used) == "include" or ORDER[mine].index(folder_of(used)) <= ORDER[mine].index(folder_of(user))


def test_every_source_lies_in_a_folder_that_the_manual_lists() -> None:
    present = {(library_of(path), folder_of(path)) for path in sources() if folder_of(path) != "include"}
    assert present == {(library, folder) for library, folders in ORDER.items() for folder in folders}


def test_includes_point_one_way() -> None:
    includes = [(path, resolved(name)) for path in sources() for name in INCLUDE.findall((SOURCE / path).read_text())]
    own = [(user, used) for user, used in includes if used]
    assert len(own) > 1000
    assert [f"{user} includes {used}" for user, used in own if not may_include(user, used)] == []


def test_only_the_framework_sees_kokkos_or_hdf5() -> None:
    users = {
        library_of(path) for path in sources() if re.search("#include <(Kokkos|hdf5)", (SOURCE / path).read_text())
    }
    assert users == {"app_api"}
