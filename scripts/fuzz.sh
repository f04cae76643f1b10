#!/bin/sh
# Usage: fuzz.sh DURATION PACKAGE...
# Runs each fuzz target in turn, since `go test -fuzz` takes only one.
set -eu

duration=$1
shift

# Reading the sources avoids building and starting suites that have no targets.
dirs=$(go list -f '{{.Dir}}' "$@")
targets=$(printf '%s\n' "$dirs" | while read -r dir; do
	cat "$dir"/*_test.go 2>/dev/null | sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' | while read -r name; do
		printf '%s %s\n' "$name" "$dir"
	done
done)
if [ -z "$targets" ]; then
	echo "There are no fuzz targets in $*." >&2
	exit 1
fi

printf '%s\n' "$targets" | while read -r name dir; do
	echo "== $name"
	go test -run '^$' -fuzz "^$name\$" -fuzztime "$duration" "$dir" </dev/null
done
