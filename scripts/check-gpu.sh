#!/usr/bin/env bash
# Runs the tests, compute-sanitizer and the benchmark on a machine with an NVIDIA GPU. It needs no
# network and builds nothing.
#
#   scripts/check-gpu.sh WHEELS LOGS [tests] [sanitizer] [benchmark]
#
# WHEELS is a folder with Tenfold's wheel, and with those of its needs that `python3` lacks.
# PYTEST and BENCH add arguments for pytest and for the benchmark.
set -uo pipefail
wheels=$(realpath "$1")
mkdir -p "$2"
logs=$(realpath "$2")
shift 2
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- tests sanitizer benchmark

site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT
python3 -m pip install -q --no-index --no-deps --no-compile --target "$site" "$wheels"/*.whl || exit
export PYTHONPATH=$site${PYTHONPATH:+:$PYTHONPATH} TENFOLD_TEST_GPU=1 PYTHONUNBUFFERED=1
export XLA_PYTHON_CLIENT_PREALLOCATE=false

tests() {
  # shellcheck disable=SC2086
  OPENBLAS_NUM_THREADS=1 python3 -m pytest -q -n "$(nproc)" --dist worksteal -m "not slow" ${PYTEST:-}
}

sanitize() {
  local tool=$1 tests=$2
  # A refused allocation is among the things tested, so the driver's own errors are no finding.
  compute-sanitizer --tool "$tool" --report-api-errors no --error-exitcode 1 \
    python3 -m pytest -q -p no:cacheprovider "tests/python/$tests" \
    -k "not (fork or other_libraries or missing_driver or interrupted or sampling)" 2>&1 |
    sed -u "s|^|$tool $tests: |"
}

sanitizer() {
  local jobs=() failed=0
  for tool in memcheck racecheck synccheck initcheck; do
    sanitize "$tool" cuda_backend &
    jobs+=($!)
  done
  for topic in indexing scan tensor; do
    sanitize memcheck "test_$topic.py" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || failed=1; done
  return $failed
}

benchmark() {
  # shellcheck disable=SC2086
  python3 -m benchmarks.gpu --json "$logs/benchmark.json" ${BENCH:-}
}

status=0
for stage in "$@"; do
  echo "== $stage, after $SECONDS s"
  "$stage" 2>&1 | tee "$logs/$stage.log" || status=1
done
exit $status
