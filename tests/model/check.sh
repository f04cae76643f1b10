#!/usr/bin/env bash
# Checks the Promela models with Spin. doc.go describes them.
#
#   check.sh            runs every configuration and mutant in checks.txt
#   check.sh NAME...    runs only these, and prints a mutant's counterexample
#
# JOBS=1 runs one verifier at a time, in place of two.
set -euo pipefail

models=$(cd "$(dirname "$0")" && pwd)
readonly models memory_mb=1500 cpu_seconds=120 depth=10000

# entries prints checks.txt with one entry on each line.
entries() {
	awk '/^#/ || !NF { next } /^ / { line = line $0; next } { if (line) print line; line = $0 } END { print line }' "$models/checks.txt"
}

entry() { entries | awk -v name="$1" '$2 == name'; }

die() {
	echo "check.sh: $*" >&2
	exit 1
}

ensure_tools() {
	local missing=() as_root=()
	command -v spin >/dev/null || missing+=(spin)
	command -v gcc >/dev/null || missing+=(gcc libc6-dev)
	((${#missing[@]})) || return 0
	command -v apt-get >/dev/null || die "install Spin and gcc, and run this again"
	((EUID == 0)) || as_root=(sudo -n)
	echo "Installing ${missing[*]}"
	{ "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}"; } >/dev/null ||
		die "could not install them; run: sudo apt-get install ${missing[*]}"
}

# load_config sets model, defines, cycles and situations.
load_config() {
	local kind settings setting
	read -r kind _ model settings <<<"$(entry "$1")"
	[[ $kind == config ]] || die "checks.txt has no configuration named $1"
	situations=${settings#*:} defines=() cycles=
	for setting in ${settings%%:*}; do
		if [[ $setting == CYCLES ]]; then cycles=yes; else defines+=("-D$setting"); fi
	done
}

# search builds a verifier with the given compiler flags, and runs it into pan.out.
# The verifier stores whole states, so it can miss none.
search() {
	local mode=-DSAFETY flags=()
	[[ -z $cycles ]] || mode=-DNP flags=(-l)
	{ spin "${defines[@]}" -a "$model.pml" && gcc -w -DNOREDUCE -DNOFAIR -DMEMLIM=$memory_mb $mode "$@" -o pan pan.c; } >build.out 2>&1 ||
		fail "the verifier was not built" build.out
	# The limit is on processor time, so a busy machine cannot make a search fail.
	(ulimit -t $cpu_seconds && ./pan -n -E -w22 -m$depth ${flags[@]+"${flags[@]}"}) >pan.out 2>&1 ||
		fail "the verifier failed, or used up its $cpu_seconds s of processor time" pan.out
}

# find_trace looks for a counterexample, and replays it into trace.out.
find_trace() {
	defines+=(-DTRACE)
	search "$@"
	[[ -f $model.pml.trail ]] || return 1
	spin "${defines[@]}" -t -T -B "$model.pml" 2>&1 | grep -Ev '^spin: .*([Ww]arning|find claim)' >trace.out || true
}

states() { awk '/states, stored/ { print $1 }' pan.out; }

fail() {
	printf 'FAIL  %-22s %s\n%s\n' "$name" "$1" "$(sed 's/^/      /' "${2:-/dev/null}")"
	exit 1
}

check_config() {
	local situation
	load_config "$name"
	search -O1 -DPRINTF
	if ! grep -q 'errors: 0$' pan.out; then
		find_trace -O1 || fail "the search failed" pan.out
		fail "Spin found a counterexample" trace.out
	fi
	if grep -Eqi 'not completed|too small|MEMLIM bound|out of memory' pan.out || ! grep -q '^Full statespace search' pan.out; then
		fail "the search was cut short" pan.out
	fi
	for situation in $situations; do
		grep -qx "reached: $situation" pan.out || fail "no run reaches $situation"
	done
	printf 'ok    %-22s %9s states, %4.0f MB, %3d s\n' "$name" "$(states)" "$(awk '/total actual memory/ { print $1 }' pan.out)" $SECONDS
}

check_mutant() {
	local config breach expected
	read -r _ _ config breach <<<"$(entry "$name")"
	load_config "$config"
	defines+=("-DWITHOUT=$name" "-DONLY=$breach")
	expected="broken: $breach" cycles=
	[[ $breach != cycle ]] || expected='START OF CYCLE' cycles=yes
	find_trace -O0 || fail "the mutant survives in $config" pan.out
	grep -q "$expected" trace.out || fail "the counterexample is not of the kind $breach" trace.out
	printf 'ok    %-22s %s in %s, after %s states, %d s\n' "$name" "$breach" "$config" "$(states)" $SECONDS
	[[ -z $show_traces ]] || sed 's/^/      /' trace.out
}

# check_one runs in a process of its own, which xargs starts.
check_one() {
	name=$1
	mkdir "$work/$name"
	cd "$work/$name"
	cp "$models"/*.pml .
	case $(entry "$name") in
	config*) check_config ;;
	mutant*) check_mutant ;;
	*) fail "checks.txt has no such entry" ;;
	esac
}

if [[ ${1:-} == --one ]]; then
	check_one "$2"
	exit
fi

ensure_tools
while read -r guard; do
	[[ $(entry "$guard") == mutant* ]] || die "checks.txt has no mutant for $guard"
done < <(grep -oh 'guard[A-Z][A-Za-z]*' "$models"/*.pml | sort -u)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export work show_traces=${1:+yes}
names=${*:-$(entries | awk '{ print $2 }')}
xargs -n 1 -P "${JOBS:-2}" "$models/check.sh" --one <<<"$names" || die "the model check failed"
echo "The model check passed in $SECONDS s."
