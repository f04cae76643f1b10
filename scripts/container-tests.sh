#!/usr/bin/env bash
# Runs the black-box suites on containers. Arguments go to "go test".
set -euo pipefail
cd "$(dirname "$0")/.."

# One of each kind of fault. The local run has covered the rest.
faults='^Test(LeasesAndTokenOrderSurviveTheLeadersDeath|ARenewalThroughAFollowerThatThenFreezes|AnIsolatedLeader|AGrantWhoseReplyIsLostIsRecovered)'

if ! images=$(scripts/test-images.sh); then
	echo "FAILED, for the reason above: the container tests could not run." >&2
	exit 1
fi
echo "On containers, with ${images//$'\n'/ }"
export ZKLOCK_TEST_BACKEND=containers
go run ./scripts/gotest "$@" ./tests/api
go run ./scripts/gotest -run "$faults" "$@" ./tests/faults/scripted
