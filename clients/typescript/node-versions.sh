#!/usr/bin/env bash
# Prints the path of a node for the oldest version that package.json claims, and for each later line.
# It installs them from conda-forge into the user's cache, and names those that it cannot get.
set -euo pipefail
cd "$(dirname "$0")"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/zklock/node
mkdir -p "$cache"

for version in $(node -p 'require("./package.json").engines.node.match(/[\d.]+/g).join(" ")'); do
	home=$cache/$version
	# The stamp comes last, so an install that was cut short is never used.
	if [[ ! -f $home/stamp ]] && command -v micromamba >/dev/null; then
		rm -rf "$home"
		if timeout 300 micromamba create --quiet --yes --prefix "$home" --override-channels --channel conda-forge "nodejs=$version" >&2; then
			touch "$home/stamp"
		fi
	fi
	if [[ -f $home/stamp ]]; then
		echo "$home/bin/node"
	else
		echo "NOT RUN, because micromamba is missing or cannot get it: the TypeScript client on Node.js $version" >&2
	fi
done
