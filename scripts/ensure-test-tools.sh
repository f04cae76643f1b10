#!/usr/bin/env bash
# Installs the programs that "make test" needs, and with --all those of "make long-test".
# Where there is no apt, a test that lacks one of the latter skips itself and says so.
set -euo pipefail
cd "$(dirname "$0")/.."

have() { command -v "$1" >/dev/null; }

missing=()
have git || missing+=(git)
have curl || missing+=(curl)
have ps || missing+=(procps)
# On Linux the race detector needs cgo, and so a C compiler and its headers.
if [[ $(uname -s) == Linux ]] && ! "${CC:-gcc}" -E -x c - <<<'#include <stdlib.h>' &>/dev/null; then
	missing+=(gcc libc6-dev)
fi

all=false
if [[ ${1:-} == --all ]] && have apt-get; then
	all=true
	for tool in chromium jq python3; do have $tool || missing+=("$tool"); done
	have systemd-analyze || missing+=(systemd)
	have nginx || [[ -x /usr/sbin/nginx ]] || missing+=(nginx-light)
	compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
fi

explain() { echo "The tests need these packages, by their Debian names: ${missing[*]}. $1" >&2 && exit 1; }
install_missing() {
	have apt-get || explain "Install them, then try again."
	local sudo=
	if ((EUID != 0)); then
		have sudo || explain "Installing them needs root."
		sudo=sudo
	fi
	echo "Installing what the tests need with: ${sudo:+sudo }apt-get install ${missing[*]}"
	# One unreachable source fails the update, yet the others may have the packages.
	$sudo apt-get update -qq || true
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" ||
		explain "apt-get could not install them."
}

if ((${#missing[@]})); then install_missing; fi
if $all; then scripts/ensure-promtool.sh; fi
