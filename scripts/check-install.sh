#!/usr/bin/env bash
# Installs a wheel, or a git URL, in a new environment outside the checkout, and runs the README's
# examples there, MLX's too.
#
#   scripts/check-install.sh dist/tenfold-*.whl
#   scripts/check-install.sh "git+file://$PWD"
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
source=$1
[ ! -f "$source" ] || source=file://$(realpath "$source")

place=$(mktemp -d)
trap 'rm -r "$place"' EXIT
cd "$place"
"$root/.venv/bin/uv" venv --quiet --seed --python "$root/.venv/bin/python" env
env/bin/pip install --quiet --no-compile "tenfold[pymc,mlx] @ $source"

package=$(env/bin/python -c 'import tenfold; print(tenfold.__path__[0])')
if nm --dynamic --defined-only "$package"/*.so | grep -E ' (_Z[A-Z]*4llvm|LLVM)'; then
  echo "These LLVM symbols are exported." >&2
  exit 1
fi
ls "$package"/*.so "$package"/py.typed "$package"-*.dist-info/licenses

# shellcheck disable=SC2016  # The backticks are Markdown's.
sed -n '/^```python/,/^```/{/^```/!p}' "$root/README.md" >example.py
env/bin/python example.py
env/bin/python -m tenfold info
