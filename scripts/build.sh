# shellcheck shell=bash

# build FOLDER [CMAKE_OPTION...] configures and builds the checkout, which must be the current folder.
build() {
  # A folder that plain cmake has configured keeps its generator.
  CMAKE_GENERATOR=Ninja cmake --log-level=WARNING -B "$@"
  cmake --build "$1" --parallel "$(nproc)"
}
