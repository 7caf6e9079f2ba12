"""`rondo new`."""

import pytest
from support.terminal import Terminal


def test_the_steps_that_it_prints_work(terminal: Terminal) -> None:
    """With rondo not on PATH, and a name that CMake keeps for a target of its own."""
    elsewhere = Terminal(terminal.folder, terminal.path.partition(":")[2])
    printed = elsewhere.run('ln -s "$BUILD/bin" tools; tools/rondo new "Ann\'s work/test"').stdout
    elsewhere.run(printed.partition("\n")[2])
    assert "field-temperature.png" in terminal.files_in("Ann's work/test/test.out/plots")


def test_an_empty_folder_gives_its_name(terminal: Terminal) -> None:
    assert "  rondo run hot-plate.inp\n" in terminal.run("mkdir hot-plate; cd hot-plate; rondo new .").stdout
    assert terminal.files_in("hot-plate") == [".gitignore", "CMakeLists.txt", "hot-plate.cpp", "hot-plate.inp"]


@pytest.mark.parametrize("name", ["mine", "mine/CMakeLists.txt/../../mine/", "file", "link"])
def test_it_overwrites_nothing(terminal: Terminal, name: str) -> None:
    terminal.write("mine/CMakeLists.txt/notes", "mine")
    terminal.write("file", "mine")
    assert "is there already" in terminal.run(f"ln -s nowhere link; rondo new {name}", status=2).stderr
    assert terminal.files_in(".") == ["file", "link", "mine"] and terminal.files_in("mine") == ["CMakeLists.txt"]
    assert terminal.read("file") == "mine"


@pytest.mark.parametrize(
    "words, message",
    [
        ("", "give the project one name"),
        ("''", "give the project one name"),
        ("a b", "give the project one name"),
        ("'a b'", "'a b' cannot name a project"),
        ("'${x}'", "cannot name a project"),
        ("-- -a", "'-a' cannot name a project"),
        ("x" * 65, "cannot name a project"),
        ("-n 2 a", "unknown option -n"),
    ],
)
def test_a_bad_name_is_refused(terminal: Terminal, words: str, message: str) -> None:
    assert message in terminal.run(f"rondo new {words}", status=2).stderr
    assert terminal.files_in(".") == []


def test_a_write_that_fails_leaves_nothing(terminal: Terminal) -> None:
    errors = terminal.run("trap '' XFSZ; prlimit --fsize=700 rondo new plate", status=1).stderr
    assert "cannot write plate/plate.cpp: File too large" in errors
    assert terminal.files_in(".") == []
