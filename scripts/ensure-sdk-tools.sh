#!/usr/bin/env bash
# Installs what tests/clients/generated and tests/clients/schema need into
# bin/sdk-tools. It does nothing if the pinned versions are there already.
set -euo pipefail
cd "$(dirname "$0")/.."

typescript=7.1.2
pins=tests/clients/generated/tools
tools=$PWD/bin/sdk-tools

# A virtual environment cannot be moved, so its place is part of the stamp.
stamp="$tools $(cat scripts/ensure-sdk-tools.sh "$pins/pom.xml" "$pins/requirements.txt" | cksum)"
if [[ -f $tools/stamp && $(<"$tools/stamp") == "$stamp" ]]; then exit; fi

for program in javac mvn npm python3; do
	if ! command -v "$program" >/dev/null; then
		echo "$program is missing. The SDK tests need a JDK, Maven, Node.js and Python 3.11 or later." >&2
		exit 1
	fi
done

echo "Installing OpenAPI Generator, TypeScript and Schemathesis into bin/sdk-tools"
rm -rf "$tools"

MAVEN_OPTS="-XX:TieredStopAtLevel=1 ${MAVEN_OPTS:-}" \
	mvn --batch-mode --quiet --strict-checksums --file "$pins/pom.xml" dependency:copy-dependencies \
	-Dmdep.stripVersion -DoutputDirectory="$tools/jars"
mv "$tools/jars/openapi-generator-cli.jar" "$tools"

npm install --prefix "$tools" --no-save --no-audit --no-fund --loglevel error "typescript@$typescript"

python3 -m venv "$tools/venv"
"$tools/venv/bin/pip" install --quiet --disable-pip-version-check --no-compile --requirement "$pins/requirements.txt"

# The stamp comes last, so an install that was cut short is never used.
echo "$stamp" >"$tools/stamp"
