# shellcheck shell=bash

# run_tests FOLDER [--all] [CTEST_OPTION...] runs the tests of a build, and says why any were skipped.
# With --all, a skip is a failure.
run_tests() {
  local folder=$1 logs=$1/Testing/Temporary all=false
  shift
  if [[ ${1:-} == --all ]]; then
    all=true
    shift
  fi

  rm -f "$logs/LastTestsDisabled.log"
  # Many tests mostly wait, for a time-out or a stalled rank.
  ctest --test-dir "$folder" --parallel $(($(nproc) + 1)) --output-on-failure --no-tests=error "$@" || return
  [[ -s $logs/LastTestsDisabled.log ]] || return 0

  echo "Tests were skipped for these reasons:"
  sed -n '/: Skipped$/{n;p}' "$logs/LastTest.log" | sort | uniq -c
  if $all; then
    echo "With --all, no test may be skipped." >&2
    return 1
  fi
  echo "As root, scripts/test --all installs and starts the servers that tests need."
}
