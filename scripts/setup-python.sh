#!/usr/bin/env bash
# Creates or updates .venv: Python 3.12 or later with Tenfold, PyMC, the peers and the test tools.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ ! -x .venv/bin/uv ]; then
  # The default python3 may be too old for PyTensor, but it can run uv, which finds or gets one.
  bootstrap=$(mktemp -d)
  trap 'rm -r "$bootstrap"' EXIT
  echo "Installing uv from PyPI, to create .venv."
  python3 -m venv "$bootstrap"
  "$bootstrap/bin/pip" install --quiet --disable-pip-version-check uv

  # pyenv hides the versions that are not selected.
  for folder in "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.*/bin; do PATH=$PATH:$folder; done
  if [ ! -x .venv/bin/python ]; then
    echo "Looking for Python 3.12 to 3.14. If there is none, uv downloads one."
    "$bootstrap/bin/uv" venv --no-project --python '>=3.12,<3.15' .venv
  fi
  "$bootstrap/bin/uv" pip install --quiet --python .venv uv
fi

# `make` builds the native modules into python/tenfold, so this install only points there.
echo "Installing in .venv: Tenfold, PyMC, nutpie, Numba, JAX, MLX and the test and lint tools."
.venv/bin/uv pip install --python .venv --compile-bytecode --group dev --editable '.[pymc,mlx]' \
  --config-settings-package tenfold:wheel.cmake=false \
  --config-settings-package tenfold:wheel.py-api=py3 \
  --config-settings-package tenfold:editable.mode=inplace
