#!/usr/bin/env bash
# Runs the black-box suites on containers. If they cannot run here it says why
# and succeeds, unless ZKLOCK_TEST_NO_SKIP is set. Arguments go to "go test".
set -euo pipefail
cd "$(dirname "$0")/.."

# One of each kind of fault. The local run has covered the rest.
faults='^Test(LeasesAndTokenOrderSurviveTheLeadersDeath|ARenewalThroughAFollowerThatThenFreezes|AnIsolatedLeader|AGrantWhoseReplyIsLostIsRecovered)'

status=0
images=$(scripts/test-images.sh) || status=$?
if ((status == 69)) && [[ -z ${ZKLOCK_TEST_NO_SKIP:-} ]]; then
	echo "SKIPPED, for the reason above: tests/api and tests/failure on containers."
	exit 0
elif ((status != 0)); then
	echo "FAILED, for the reason above: the container tests could not run." >&2
	exit "$status"
fi
echo "On containers, with ${images//$'\n'/ }"
export ZKLOCK_TEST_BACKEND=containers
go run ./scripts/gotest "$@" ./tests/api
go run ./scripts/gotest -run "$faults" "$@" ./tests/failure
