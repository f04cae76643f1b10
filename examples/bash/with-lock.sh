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
token=''

# clock sets now, in milliseconds since boot. SECONDS and date follow the wall
# clock, which can jump. It starts no process, since those are slow on a busy host.
clock() {
	read -r now _ </proc/uptime
	now=$((10#${now/./}0))
}
seconds() { printf -v seconds '%d.%03d' $(($1 / 1000)) $(($1 % 1000)); }

# call LIMIT_MS CURL_ARGUMENT... sets sent, body and status, which is 000 for no answer.
call() {
	local answer
	seconds "$1"
	clock
	sent=$now
	answer=$(curl -s --max-time "$seconds" -w '\n%{http_code}' "${@:2}") || answer=$'\n000'
	body=${answer%$'\n'*} status=${answer##*$'\n'}
	clock
}

# start_lease WAITED_MS counts from when the request was sent. A fifth of the TTL
# is kept back, for clocks that drift and for the time that stopping the work takes.
start_lease() {
	renew_at=$((sent + $1 + renew_after))
	deadline=$((sent + $1 + ttl * 800))
}

release() {
	call 5000 -X DELETE "$lock?token=$token"
	[[ $status == 204 || $status == 410 ]] || say "could not release token $token; it will expire"
	token=''
}

acquire() {
	clock
	local key='' first left terms waited replayed give_up=$((now + wait * 1000))
	while :; do
		# Retries keep the key, so that a grant whose answer was lost is found again.
		[[ $key ]] || key=$(</proc/sys/kernel/random/uuid) first=$now
		left=$((give_up > now ? give_up - now : 0))
		terms=$(jq -n --arg owner "$HOSTNAME:$$" --argjson ttl "$ttl" --argjson wait "$left" \
			'{owner: $owner, ttl_seconds: $ttl, wait_seconds: ($wait / 1000)}')
		call $((left + 10000)) -X PUT -H "Idempotency-Key: $key" -d "$terms" "$lock"
		case $status in
		200)
			read -r token replayed waited renew_after <<<"$(jq -r \
				'[.token, .replayed, (.waited_seconds, .renew_after_seconds | . * 1000 | floor)] | @tsv' <<<"$body")"
			start_lease "$waited"
			# A replay is a renewal, and counts only within a TTL of the first attempt.
			local valid_until=$deadline
			[[ $replayed == false ]] || valid_until=$((first + ttl * 800))
			clock
			((now >= valid_until)) || return 0
			say "token $token came too late to trust"
			release
			key=''
			;;
		409) fail 75 'the lock is busy' ;;
		000 | 429 | 5??) sleep 1 ;;
		*) fail 64 "zklock answered $status: $body" ;;
		esac
		clock
		((now < give_up + 5000)) || fail 69 "no usable answer from $url; is zklock running there?"
	done
}

# No request may outlast the deadline, and a failed one leaves the deadline as it was.
renew() {
	local left=$((deadline - now))
	call $((left < ttl * 300 ? left : ttl * 300)) -d "{\"token\":$token}" "$lock"
	if [[ $status == 410 ]]; then
		token=''
		fail 76 'lease lost: the token no longer holds the lock'
	elif [[ $status == 200 ]] && ((now < deadline)); then
		start_lease 0
	else
		renew_at=$((now + ttl * 100))
	fi
}

# The work must be dead before the release lets anybody else in.
finish() {
	local work=${!:-} # set by the shell as the work starts, so no signal can come between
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
	clock
	((now < deadline)) || fail 76 'lease lost: no renewal was answered in time'
	kill -0 "$work" 2>/dev/null || break
	if ((now >= renew_at)); then renew; else sleep 0.1; fi
done
wait "$work"
