#!/usr/bin/env bash
# Install a wheel (or, given one, a pip requirement) into an empty environment outside the checkout, and use it.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

if [ $# -eq 0 ]; then
    "$root/.venv/bin/python" -m build --outdir dist "$root" >build.log 2>&1 || { cat build.log; exit 1; }
    set -- dist/*.whl
fi
"$root/.venv/bin/python" -m venv empty
empty/bin/pip install -q --no-compile "$@" >pip.log 2>&1 || { cat pip.log; exit 1; }

quietly() {
    "$@" >output 2>errors || { cat errors; exit 1; }
    if grep -i warning errors; then exit 1; fi
}
quietly empty/bin/featuregym select wine --out result
grep -q Compiling errors
quietly empty/bin/featuregym rules zoo
quietly empty/bin/python - <<'PYTHON'
import importlib.resources, importlib.util, gymnasium

gymnasium.make("featuregym:featuregym/ElementInsertion-v0").reset()
assert importlib.util.find_spec("torch") is None
for name in "py.typed", "agents/policies/ppo-ElementInsertion.fgp", "data/tables/CREDITS.md":
    assert importlib.resources.files("featuregym").joinpath(name).is_file(), name
PYTHON
echo "The installed package works."
