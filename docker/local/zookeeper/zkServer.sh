#!/bin/sh
# Runs the server. Logback finds a logback.xml in the configuration directory.
set -euf

if [ "$*" != start-foreground ]; then
	echo "This image's zkServer.sh knows only start-foreground." >&2
	exit 64
fi
conf=${ZOO_CONF_DIR:-/conf}
jars=/usr/share/java
# shellcheck disable=SC2086
exec java "-Xmx${ZK_SERVER_HEAP:-1000}m" -XX:+ExitOnOutOfMemoryError -Dzookeeper.jmx.log4j.disable=true \
	${SERVER_JVMFLAGS:-} ${JVMFLAGS:-} \
	-cp "$conf:$jars/zookeeper.jar:$jars/logback-classic.jar:$jars/logback-core.jar" \
	org.apache.zookeeper.server.quorum.QuorumPeerMain "$conf/zoo.cfg"
