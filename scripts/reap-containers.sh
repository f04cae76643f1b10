#!/usr/bin/env bash
# Cleans up after a test run, as Ryuk would, but needs no image. It prints a name
# for the run and waits for the end of its input, which comes however the tests
# end. Then it removes all that has this name as its zklock.test.run label or as
# its Compose project.
#
# It first does the same for earlier runs whose reaper was killed too, so
# "scripts/reap-containers.sh </dev/null" cleans up by hand.
set -uo pipefail
trap '' INT TERM HUP QUIT PIPE

labels=(zklock.test.run com.docker.compose.project)
# A process id means something only on one host and in one namespace.
prefix=zklock-test-$({ uname -n && readlink /proc/self/ns/pid; } 2>/dev/null | cksum | cut -d ' ' -f 1)

remove() {
	local filter id status=0
	for filter in "${labels[@]/%/=$1}"; do
		for id in $(docker ps -aq -f "label=$filter"); do docker rm -fv "$id" || status=1; done
	done
	for filter in "${labels[@]/%/=$1}"; do
		for id in $(docker network ls -q -f "label=$filter"); do docker network rm "$id" || status=1; done
		for id in $(docker volume ls -q -f "label=$filter"); do docker volume rm "$id" || status=1; done
	done
	for id in $(docker images --format '{{.Repository}}' | grep "^$1[-_]"); do docker rmi --no-prune "$id" || status=1; done
	return $status
} >/dev/null

for run in $(for label in "${labels[@]}"; do
	format="{{.Label \"$label\"}}"
	docker ps -a --format "$format"
	docker network ls --format "$format"
	docker volume ls --format "$format"
done | grep -x "$prefix-[0-9][0-9]*" | sort -u); do
	[[ $(ps -o args= -p "${run##*-}") == *reap-containers* && ${run##*-} != "$$" ]] || remove "$run"
done

echo "$prefix-$$"
cat >/dev/null
# The engine may still be carrying out a killed run's last request.
remove "$prefix-$$" || { sleep 3 && remove "$prefix-$$"; }
