#!/usr/bin/env bash
# Runs a command under a zklock lock, with curl and jq, on Linux:
#
#   ZKLOCK_URL=http://127.0.0.1:8080 TTL=10 WAIT=30 with-lock.sh NAME COMMAND...
#
# The command finds its fencing token in ZKLOCK_TOKEN. The exit status is the
# command's, or 75 if the lock stayed busy, 76 if the lease was lost, 69 if
# zklock gave no answer, and 64 if it refused the request.
set -euo pipefail

say() { printf 'with-lock: %s\n' "$1" >&2; }
fail() { say "$2"; exit "$1"; }

url=${ZKLOCK_URL:-http://127.0.0.1:8080} ttl=${TTL:-10} wait=${WAIT:-30}
(($# >= 2)) || fail 64 'usage: with-lock.sh NAME COMMAND...'
[[ $ttl =~ ^[1-9][0-9]*$ && $wait =~ ^(0|[1-9][0-9]*)$ ]] || fail 64 'TTL and WAIT must be whole seconds, and TTL at least 1'
lock=${url%/}/locks/$(jq -rn --arg name "$1" '$name | @uri')
shift
token='' work=''

# Times are milliseconds since boot. SECONDS and date follow the wall clock, which can jump.
now() {
	local uptime
	read -r uptime _ </proc/uptime
	echo $((10#${uptime/./}0))
}
seconds() { printf '%d.%03d' $(($1 / 1000)) $(($1 % 1000)); }

# call LIMIT_MS CURL_ARGUMENT... sets sent, body and status, which is 000 for no answer.
call() {
	local answer
	sent=$(now)
	answer=$(curl -s --max-time "$(seconds "$1")" -w '\n%{http_code}' "${@:2}") || answer=$'\n000'
	body=${answer%$'\n'*} status=${answer##*$'\n'}
}

# The lease counts from when the request was sent. A fifth of it is kept back,
# for clocks that drift and for the time that stopping the command takes.
start_lease() {
	local began=$((sent + $(jq '.waited_seconds * 1000 | floor' <<<"$body")))
	renew_at=$((began + $(jq '.renew_after_seconds * 1000 | floor' <<<"$body")))
	deadline=$((began + ttl * 800))
}

release() {
	call 5000 -X DELETE "$lock?token=$token"
	[[ $status == 204 || $status == 410 ]] || say "could not release token $token; it will expire"
	token=''
}

acquire() {
	local key='' first left terms give_up=$(($(now) + wait * 1000))
	while :; do
		# Retries keep the key, so that a grant whose answer was lost is found again.
		[[ $key ]] || key=$(</proc/sys/kernel/random/uuid) first=$(now)
		left=$((give_up - $(now))) left=$((left > 0 ? left : 0))
		terms=$(jq -n --arg owner "$HOSTNAME:$$" --argjson ttl "$ttl" --argjson wait "$left" \
			'{owner: $owner, ttl_seconds: $ttl, wait_seconds: ($wait / 1000)}')
		call $((left + 10000)) -X PUT -H "Idempotency-Key: $key" -d "$terms" "$lock"
		case $status in
		200)
			token=$(jq .token <<<"$body")
			start_lease
			# A replay is a renewal, and counts only within a TTL of the first attempt.
			local valid_until=$deadline
			[[ $(jq .replayed <<<"$body") == false ]] || valid_until=$((first + ttl * 800))
			(($(now) >= valid_until)) || return 0
			say "token $token came too late to trust"
			release
			key=''
			;;
		409) fail 75 'the lock is busy' ;;
		000 | 429 | 5??) sleep 1 ;;
		*) fail 64 "zklock answered $status: $body" ;;
		esac
		(($(now) < give_up + 5000)) || fail 69 "no usable answer from $url; is zklock running there?"
	done
}

# No request may outlast the deadline, and a failed one leaves the deadline as it was.
renew() {
	local left=$((deadline - $(now)))
	((left > 0)) || return 0
	call $((left < ttl * 300 ? left : ttl * 300)) -d "{\"token\":$token}" "$lock"
	if [[ $status == 410 ]]; then
		token=''
		fail 76 'lease lost: the token no longer holds the lock'
	elif [[ $status == 200 ]] && (($(now) < deadline)); then
		start_lease
	else
		renew_at=$(($(now) + ttl * 100))
	fi
}

# The work must be dead before the release lets anybody else in.
finish() {
	if [[ $work ]]; then
		kill -KILL -- "-$work" 2>/dev/null || true
		wait "$work" 2>/dev/null || true
	fi
	[[ -z $token ]] || release
}
trap finish EXIT

acquire
say "acquired token $token"
set -m # gives the command a process group, so that its children can be killed too
ZKLOCK_TOKEN=$token "$@" </dev/null &
work=$!
set +m

while :; do
	(($(now) < deadline)) || fail 76 'lease lost: no renewal was answered in time'
	kill -0 "$work" 2>/dev/null || break
	if (($(now) >= renew_at)); then renew; else sleep 0.05; fi
done
wait "$work"
