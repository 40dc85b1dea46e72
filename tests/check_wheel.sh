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
# The tests get the newest libraries, so this gets the oldest that we allow.
empty/bin/python - "$root/pyproject.toml" >lowest.txt <<'PYTHON'
import sys, tomllib

with open(sys.argv[1], "rb") as stream:
    print("\n".join(tomllib.load(stream)["project"]["dependencies"]).replace(">=", "=="))
PYTHON
empty/bin/pip install -q --no-compile -c lowest.txt pytest "$@" >pip.log 2>&1 || { cat pip.log; exit 1; }

quietly() {
    "$@" >output 2>errors || { cat errors; exit 1; }
    if grep -i warning errors; then exit 1; fi
}
quietly empty/bin/featuregym select wine --out result
grep -q Compiling errors
quietly empty/bin/featuregym rules zoo
quietly empty/bin/featuregym shortlist wine --folds 2 --out shortlist
quietly empty/bin/featuregym shortlist wine --adaptive 2 --folds 0 --out adaptive
printf 'unknown\n%.0s' {1..13} >answers
quietly empty/bin/featuregym ask adaptive <answers
quietly empty/bin/python - <<'PYTHON'
import importlib.resources, importlib.util, gymnasium

gymnasium.make("featuregym:featuregym/ElementInsertion-v0").reset()
assert importlib.util.find_spec("torch") is None
for name in "py.typed", "agents/policies/ppo-ElementInsertion.fgp", "data/tables/CREDITS.md":
    assert importlib.resources.files("featuregym").joinpath(name).is_file(), name
PYTHON
cp -r "$root/tests" .
empty/bin/pytest -q --import-mode=importlib tests/data tests/cli/test_apply.py >output || { cat output; exit 1; }
echo "The installed package works."
