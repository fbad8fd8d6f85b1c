#!/bin/bash
# Every check that needs a GPU. Usage: scripts/gpu_checks.sh [LOG_FOLDER]
# It uses .venv if there is one, or $PYTHON. The huge arrays need 32 GiB of device memory.
set -u
cd "$(dirname "$0")/.."
python=${PYTHON:-$([ -x .venv/bin/python ] && echo .venv/bin/python || echo python3)}
logs=${1:-$(mktemp -d)}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$logs"

# Without a GPU the builds would pass on the CPU and the tests would skip.
"$python" -c 'from codegen.backends import cuda; print(cuda.backend_for().name)' || exit 1

check() {
  local name=$1 start=$SECONDS verdict=passed
  shift
  "$@" >"$logs/$name.log" 2>&1 || { verdict=FAILED; touch "$scratch/failed"; }
  printf '%-10s %s in %3d s: %s\n' "$name" $verdict $((SECONDS - start)) "$(tail -n 1 "$logs/$name.log")"
  [ $verdict = passed ] || tail -n 30 "$logs/$name.log" | sed 's/^/    /'
}

build=("$python" -m codegen build --target cuda --out)
pytest=("$python" -m pytest -q -m gpu --tb short --durations 8)
huge=tests/proof/test_huge_gpu.py

# First, so that the others find the kernels compiled.
check native "$python" -m codegen build-native
check build "${build[@]}" "$scratch/build"
for tool in memcheck racecheck initcheck; do
  check $tool compute-sanitizer --tool $tool --error-exitcode 1 --report-api-errors no \
    "${build[@]}" "$scratch/$tool" --exact-buffers &
done
# The code paths of the oldest architecture, finished by the driver from PTX.
check sm_75 "${build[@]}" "$scratch/sm_75" --arch sm_75 &
check huge "${pytest[@]}" $huge &
check tests env CODEGEN_TEST_ROUNDS="${CODEGEN_TEST_ROUNDS:-3}" \
  "${pytest[@]}" -n 10 --dist worksteal --ignore $huge &
wait

echo "Logs: $logs"
[ ! -e "$scratch/failed" ]
