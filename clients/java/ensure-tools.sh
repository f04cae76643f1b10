#!/usr/bin/env bash
# Installs a JDK and Maven from Debian, if either is missing.
set -euo pipefail

have() { command -v "$1" >/dev/null; }

missing=()
have javac || missing+=(default-jdk-headless)
have mvn || missing+=(maven)
((${#missing[@]})) || exit 0

explain() { echo "The Java client needs these packages, by their Debian names: ${missing[*]}. $1" >&2 && exit 1; }
have apt-get || explain "Install them, then try again."
sudo=
if ((EUID != 0)); then
	have sudo || explain "Installing them needs root."
	sudo=sudo
fi
# One unreachable source fails the update, yet the others may have the packages.
$sudo apt-get update -qq || true
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" ||
	explain "apt-get could not install them."
