#!/bin/sh
# Sets up .venv and runs pytest with these arguments.
set -eu
cd "$(dirname "$0")/.."
scripts/environment.sh
exec .venv/bin/python -m pytest -n 2 --dist worksteal "$@"
