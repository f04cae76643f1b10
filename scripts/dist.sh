#!/usr/bin/env bash
# Builds the release archives, and their checksums, into dist/.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:-}
if [[ ! $version =~ ^[A-Za-z0-9][A-Za-z0-9._+-]*$ ]]; then
	echo "The version '$version' cannot be part of a file name; try: make dist VERSION=v1.2.3" >&2
	exit 64
fi
command -v zip >/dev/null || { echo "The Windows archive needs zip; install it." >&2 && exit 69; }
checksum=(sha256sum)
command -v sha256sum >/dev/null || checksum=(shasum -a 256)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/dist"
for target in ${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}; do
	os=${target%/*} arch=${target#*/}
	name=zklock_${version}_${os}_$arch
	mkdir "$work/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$work/$name/" .
	cp -R README.md openapi.yaml docs "$work/$name"
	[[ ! -f LICENSE ]] || cp LICENSE "$work/$name"
	if [[ $os == windows ]]; then
		(cd "$work" && zip -qrX "dist/$name.zip" "$name")
	else
		COPYFILE_DISABLE=1 tar -C "$work" --owner 0 --group 0 --numeric-owner -czf "$work/dist/$name.tar.gz" "$name"
	fi
done
(cd "$work/dist" && "${checksum[@]}" zklock_* >SHA256SUMS)
rm -rf dist
mv "$work/dist" dist
ls -1 dist/*
