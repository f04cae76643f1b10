#!/usr/bin/env bash
# Builds stand-ins for the official ZooKeeper and Go images without a registry,
# from Debian's packages and this machine's Go. An image that is up to date is
# left alone. It prints the variables that select them:
#
#   images=$(scripts/local-images.sh) && export $images && docker compose up
#
# It exits with 69 if this machine cannot build them.
set -euo pipefail
cd "$(dirname "$0")/.."
exec 3>&1 >&2

base=zklock-local/debian zookeeper=zklock-local/zookeeper golang=zklock-local/go
label=zklock.inputs
export DOCKER_BUILDKIT=0 # BuildKit may ask a registry about a local base image

work=$(mktemp -d)
as_root=()
trap '"${as_root[@]}" rm -rf --one-file-system "$work"' EXIT

cannot() { echo "The local images cannot be built: $*" && exit 69; }
digest() { sha256sum | cut -c 1-32; }
# An image's label holds a digest of all that it was built from.
built_from() { docker image inspect -f "{{index .Config.Labels \"$label\"}}" "$1" 2>/dev/null || true; }
quietly() {
	local log
	log=$(mktemp -p "$work") # steps run side by side
	"$@" >"$log" 2>&1 || { tail -n 30 "$log" && return 1; }
}

build_base() {
	local suite mirror inputs
	# shellcheck disable=SC2016 # apt expands these
	read -r suite mirror < <(apt-get indextargets --format '$(LABEL) $(CODENAME) $(REPO_URI)' 'Created-By: Packages' |
		awk '$1 == "Debian" && NF == 3 && $2 !~ /-/ { print $2, $3 }') ||
		cannot "apt knows no Debian mirror. They need a Debian machine, after apt-get update."
	inputs=$({ echo "$suite" && declare -f build_base; } | digest)
	[[ $(built_from $base) != "$inputs" ]] || return 0

	PATH=$PATH:/usr/sbin
	command -v debootstrap >/dev/null || cannot "debootstrap is missing; apt-get install debootstrap."
	if ((EUID != 0)); then
		sudo -n true 2>/dev/null || cannot "debootstrap needs root; run sudo -v first."
		as_root=(sudo -n --preserve-env=http_proxy)
	fi
	echo "Building $base from Debian $suite"
	quietly "${as_root[@]}" debootstrap --variant=minbase --include=ca-certificates "$suite" "$work/debian" "$mirror"
	"${as_root[@]}" tar -C "$work/debian" --exclude='./var/cache/apt/archives/*.deb' --exclude='./usr/share/locale/*' -c . |
		docker import -c "LABEL $label=$inputs" - $base >/dev/null
}

build_zookeeper() {
	local inputs
	inputs=$({ built_from $base && cat docker/local/zookeeper/*; } | digest)
	[[ $(built_from $zookeeper) != "$inputs" ]] || return 0
	echo "Building $zookeeper"
	# The host's network reaches the mirror wherever the host does.
	quietly docker build --force-rm --network host --build-arg http_proxy --label "$label=$inputs" -t $zookeeper docker/local/zookeeper
}

build_go() {
	local inputs packages root=$work/go/root
	export CGO_ENABLED=0 GOWORK=off # as in the Dockerfile
	packages=$(go list -deps -f '{{if .Standard}}{{.ImportPath}}{{else if not .Module.Main}}{{.ImportPath}} {{.Module.Version}}{{end}}' . | sort)
	inputs=$({ built_from $base && go version && echo "$packages" && cat docker/local/go/* && declare -f build_go; } | digest)
	[[ $(built_from $golang) != "$inputs" ]] || return 0
	echo "Building $golang from $(go env GOVERSION)"

	local goroot downloads
	goroot=$(go env GOROOT) downloads=$(go env GOMODCACHE)/cache/download
	mkdir -p "$root/go/warm" "$root/usr/local"
	cp go.mod go.sum "$root/go/warm"
	# The standard library's vendored packages cannot be named, but get built anyway.
	awk '$1 !~ /^vendor\// { print $1 }' <<<"$packages" >"$root/go/warm/packages"
	# With this machine's module cache as the proxy, only what is needed is copied.
	GOTOOLCHAIN=local GOPROXY=file://$downloads GOMODCACHE=$root/go/pkg/mod GOFLAGS=-modcacherw \
		quietly "$goroot/bin/go" list -deps .
	ln -s "$goroot" "$root/usr/local/go"
	tar -C "$root" --dereference --hard-dereference --owner 0 --group 0 \
		--exclude='usr/local/go/*/testdata' --exclude='*_test.go' --exclude=usr/local/go/{test,api,doc,src/cmd} \
		-cf "$work/go/root.tar" go usr/local/go
	rm -rf "$root"
	cp docker/local/go/Dockerfile "$work/go"
	quietly docker build --force-rm --network none --label "$label=$inputs" -t $golang "$work/go"
}

command -v apt-get >/dev/null || cannot "they need a Debian machine."
build_base
build_zookeeper &
building=$!
build_go &
wait $! || { wait $building; exit 1; }
wait $building
# Debian's ZooKeeper can lose writes without forceSnapshotSync.
printf '%s\n' "ZOOKEEPER_IMAGE=$zookeeper" ZOOKEEPER_SNAPSHOT_SYNC=true "GO_IMAGE=$golang" >&3
