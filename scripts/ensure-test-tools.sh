#!/usr/bin/env bash
# Installs the programs without which the tests cannot run at all. A test that
# needs more, such as nginx or Chromium, skips itself and says so.
set -euo pipefail

have() { command -v "$1" >/dev/null; }

missing=()
have git || missing+=(git)
have curl || missing+=(curl)
have ps || missing+=(procps)
# On Linux the race detector needs cgo, and so a C compiler and its headers.
if [[ $(uname -s) == Linux ]] && ! "${CC:-gcc}" -E -x c - <<<'#include <stdlib.h>' &>/dev/null; then
	missing+=(gcc libc6-dev)
fi
((${#missing[@]})) || exit 0

explain() { echo "The tests need these packages, by their Debian names: ${missing[*]}. $1" >&2 && exit 1; }
have apt-get || explain "Install them, then try again."
sudo=
if ((EUID != 0)); then
	have sudo || explain "Installing them needs root."
	sudo=sudo
fi
echo "Installing what the tests need with: ${sudo:+sudo }apt-get install ${missing[*]}"
# One unreachable source fails the update, yet the others may have the packages.
$sudo apt-get update -qq || true
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" ||
	explain "apt-get could not install them."
