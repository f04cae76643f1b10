#!/usr/bin/env bash
# Runs the black-box suites on released versions of ZooKeeper, and tests/versions
# along with the newest of them. The arguments, if any, are the versions to run,
# and TESTFLAGS goes to "go test". With --fetch first, it only fetches what the
# run would need.
set -euo pipefail
cd "$(dirname "$0")/.."

too_old=3.5.10 previous=3.8.6 newest=3.9.6

only_fetch=false
if [[ ${1:-} == --fetch ]]; then
	only_fetch=true
	shift
fi
versions=()
for version in "$@"; do
	case $version in
	"${previous%.*}") versions+=("$previous") ;;
	"${newest%.*}") versions+=("$newest") ;;
	*) versions+=("$version") ;;
	esac
done
(($#)) || versions=("$previous" "$newest")

scripts/fetch-zookeeper.sh "${versions[@]}"
if [[ " ${versions[*]} " == *" $newest "* ]]; then
	scripts/fetch-zookeeper.sh "$too_old" "$previous"
fi
if $only_fetch; then exit; fi

homes=$PWD/bin/zookeeper
export ZKLOCK_TEST_TOO_OLD_HOME=$homes/$too_old ZKLOCK_TEST_PREVIOUS_HOME=$homes/$previous
failed=()
for version in "${versions[@]}"; do
	suites=(./tests/api ./tests/failure ./tests/zookeeper ./tests/scenarios)
	[[ $version != "$newest" ]] || suites+=(./tests/versions)
	echo "On ZooKeeper $version"
	# There is no race detector here, since "make test" runs the same code with it.
	# shellcheck disable=SC2086
	ZOOKEEPER_HOME=$homes/$version go run ./scripts/gotest -tags versions -p 1 -count 1 -timeout 15m ${TESTFLAGS:-} "${suites[@]}" ||
		failed+=("$version")
done
if ((${#failed[@]})); then
	echo "FAILED on ZooKeeper ${failed[*]}" >&2
	exit 1
fi
