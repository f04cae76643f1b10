#!/usr/bin/env bash
# Runs the unit tests side by side on the oldest Python that the package supports, and on the newest
# that this machine has or can install. It looks in PATH and pyenv, and asks micromamba for the rest.
set -euo pipefail
cd "$(dirname "$0")"

floor=$(sed -n 's/^requires-python = ">=\(.*\)"$/\1/p' pyproject.toml)
home=$PWD/.pythons
mkdir -p "$home"

# Prints the version and the path of each supported Python, oldest first.
find_pythons() {
	local python
	for python in $(type -ap python3) "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.*/bin/python3 "$home"/conda-*/bin/python3; do
		"$python" -c "
import ensurepip, sys
if sys.version_info >= (${floor/./, }):
    print('%d.%d' % sys.version_info[:2], sys.executable)" 2>/dev/null || true
	done | sort -V
}

# Installs a package specification from conda-forge under a name, once.
install() {
	[[ -d $home/conda-$1 ]] || {
		type -P micromamba >/dev/null && micromamba create --quiet --yes --prefix "$home/conda-$1" --channel conda-forge "$2" >/dev/null
	}
}

run_tests() {
	local venv=$home/venv-$1
	if ! cmp -s requirements-test.txt "$venv/installed"; then
		"$2" -m venv --clear "$venv"
		"$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile --requirement requirements-test.txt
		cp requirements-test.txt "$venv/installed"
	fi
	PYTHONPATH=$PWD/src "$venv/bin/pytest" --quiet -p no:cacheprovider --basetemp "$venv/tmp"
}

install newest python || echo "NOT RUN: any Python newer than those installed, since micromamba could not fetch one"
pythons=$(find_pythons)
if [[ $pythons != "$floor "* ]]; then
	install oldest "python=$floor" || echo "NOT RUN: Python $floor, which is not installed, and which micromamba could not fetch"
	pythons=$(find_pythons)
fi
[[ $pythons ]] || { echo "there is no Python $floor or later with ensurepip" >&2; exit 1; }

runs=()
while read -r version python; do
	(run_tests "$version" "$python" </dev/null 2>&1 | sed "s/^/Python $version: /") &
	runs+=($!)
done < <(sed -n '1p;$p' <<<"$pythons" | sort -u -k1,1)

status=0
for run in "${runs[@]}"; do wait "$run" || status=1; done
exit $status
