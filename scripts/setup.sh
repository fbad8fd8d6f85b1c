#!/bin/sh
# Sets up .venv and runs `stridegen build` with these arguments.
set -eu
cd "$(dirname "$0")/.."
scripts/environment.sh
exec .venv/bin/python -m codegen build "$@"
