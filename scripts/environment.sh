#!/bin/sh
# Finds Python 3.11 or later, and has it create or update .venv.
for python in ${PYTHON:+"$PYTHON"} python3 python3.11 python3.12 python3.13 python3.14 python; do
  if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    exec "$python" "$(dirname "$0")/environment.py"
  fi
done
echo "No Python 3.11 or later was found; install one, or name it in PYTHON." >&2
exit 1
