#!/usr/bin/env bash
# Unpacks Debian's promtool into bin/, unless there is one already. Installing the
# package that holds it would start a Prometheus server.
set -euo pipefail
cd "$(dirname "$0")/.."
if command -v promtool >/dev/null || [[ -x bin/promtool ]]; then exit 0; fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# It has a package of its own from Debian 13 on.
download() { (cd "$work" && { apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; }); }
download || { apt-get update -qq && download; }
dpkg-deb --fsys-tarfile "$work"/*.deb | tar -x -C "$work" ./usr/bin/promtool
mkdir -p bin
mv "$work/usr/bin/promtool" bin/
