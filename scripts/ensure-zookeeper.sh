#!/bin/sh
# Installs ZooKeeper, which brings Java with it, unless it is there already.
# The arguments, if any, are those meant for `zklock dev`.
set -eu

have() { command -v "$1" >/dev/null 2>&1; }

explain() {
	cat >&2 <<END
$1
Install ZooKeeper in one of these ways, then try again:
  Debian, Ubuntu  sudo apt-get install zookeeper
  Homebrew        brew install zookeeper
  elsewhere       install Java, unpack a binary release from
                  https://zookeeper.apache.org/releases.html and set ZOOKEEPER_HOME to it
END
	exit 1
}

# Whoever names an installation wants that one. zklock says if it is unusable.
case " $* " in *" --zookeeper-home"*) exit 0 ;; esac
[ -z "${ZOOKEEPER_HOME:-}${ZKLOCK_ZOOKEEPER_HOME:-}" ] || exit 0

# These are the places that internal/ensemble searches.
if [ -f /usr/share/java/zookeeper.jar ] && { have java || [ -n "${JAVA_HOME:-}" ]; }; then
	exit 0
fi
for prefix in ${HOMEBREW_PREFIX:-/opt/homebrew /usr/local /home/linuxbrew/.linuxbrew}; do
	[ ! -d "$prefix/opt/zookeeper" ] || exit 0
done

if [ "$(uname -s)" = Linux ] && have apt-get; then
	sudo=
	if [ "$(id -u)" -ne 0 ]; then
		have sudo || explain "ZooKeeper or Java is missing, and installing them needs root."
		sudo=sudo
	fi
	echo "ZooKeeper or Java is missing. Installing them with: ${sudo:+sudo }apt-get install zookeeper default-jre-headless"
	# One unreachable source fails the update, yet the others may have the package.
	$sudo apt-get update -qq || true
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends zookeeper default-jre-headless ||
		explain "apt-get could not install ZooKeeper."
elif have brew; then
	echo "ZooKeeper is missing. Installing it with: brew install zookeeper"
	brew install zookeeper || explain "Homebrew could not install ZooKeeper."
else
	explain "ZooKeeper is missing, and there is neither apt-get nor Homebrew to install it with."
fi
