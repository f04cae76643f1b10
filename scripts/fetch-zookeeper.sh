#!/usr/bin/env bash
# Fetches each given version of ZooKeeper from Maven Central into
# bin/zookeeper/VERSION, which can then serve as ZOOKEEPER_HOME. A version that
# is there already needs neither Maven nor the network.
set -euo pipefail
cd "$(dirname "$0")/.."

have() { command -v "$1" >/dev/null; }

ensure_maven() {
	if have mvn; then return; fi
	if ! have apt-get; then
		echo "Fetching ZooKeeper needs mvn. Install Maven, then try again." >&2
		exit 1
	fi
	local sudo=
	((EUID == 0)) || sudo=sudo
	echo "Maven is missing. Installing it with: ${sudo:+sudo }apt-get install maven"
	# One unreachable source fails the update, yet the others may have the package.
	$sudo apt-get update -qq || true
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends maven
}

for version in "$@"; do
	if [[ ! $version =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
		echo "\"$version\" is no version of ZooKeeper. Give all three numbers, as in 3.9.6." >&2
		exit 2
	fi
	home=$PWD/bin/zookeeper/$version
	[[ ! -d $home ]] || continue
	ensure_maven
	echo "Fetching ZooKeeper $version into bin/zookeeper/$version"
	# The directory gets its name last, so a fetch that was cut short is never used.
	rm -rf "$home.partial"
	mvn --batch-mode --quiet --strict-checksums --file scripts/zookeeper-pom.xml dependency:copy-dependencies \
		-Dzookeeper.version="$version" -DincludeScope=runtime -DoutputDirectory="$home.partial/lib"
	mv "$home.partial" "$home"
done
