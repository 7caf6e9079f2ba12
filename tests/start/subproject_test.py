"""Rondo inside another CMake project, in the ways that docs/installing.md shows."""

from manual import blocks_of
from support.terminal import SOURCE, Terminal


def from_the_manual(command: str) -> str:
    (text,) = [block.text for block in blocks_of(SOURCE / "docs/installing.md") if command in block.text]
    return text


def test_add_subdirectory_takes_the_place_of_find_package(terminal: Terminal) -> None:
    """The project is named like an example. Only its own source is compiled, since the framework takes minutes."""
    terminal.run('rondo new heat; ln -s "$SOURCE" heat/rondo')
    lines = terminal.read("heat/CMakeLists.txt").replace("simulation", "heat")
    terminal.write("heat/CMakeLists.txt", lines.replace("find_package(Rondo REQUIRED)", from_the_manual("add_subdir")))
    terminal.run("cd heat; cmake -G 'Unix Makefiles' -B build -DCMAKE_BUILD_TYPE=None; make -C build heat.o")
    terminal.run("cmake --install heat/build --prefix prefix; test ! -e prefix")


def test_fetch_content_builds_a_program_that_runs(terminal: Terminal) -> None:
    """The runtime alone, and not optimised."""
    terminal.run(
        """mkdir origin; cd origin; cp -r "$SOURCE"/{CMakeLists.txt,cmake,topology,comm,launch,app_api} .
           git init -q; git add .; git -c user.name=test -c user.email=test commit -qm Rondo; git tag tested"""
    )
    terminal.write(
        "CMakeLists.txt",
        f"""cmake_minimum_required(VERSION 3.22)
            project(mine CXX)
            {from_the_manual("FetchContent")}
            add_executable(cpi "{SOURCE}/examples/cpi/cpi.cpp")
            target_link_libraries(cpi Rondo::launch)""",
    )
    terminal.run(
        """cmake -B build -Drondo_url="file://$PWD/origin" -Drondo_commit=tested -DRONDO_FRAMEWORK=OFF
           cmake --build build --target cpi"""
    )
    assert "3.14159" in terminal.run("rondo run -n 2 build/cpi").stdout
