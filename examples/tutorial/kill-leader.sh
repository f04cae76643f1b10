#!/bin/sh
# Kills the leader among the ZooKeeper servers that zklock dev listed in a file,
# on lines such as "ZooKeeper server 1 is on 127.0.0.1:21810 (pid 4242)".
set -eu

log=${1:?usage: kill-leader.sh FILE, where FILE has the output of make run}

sed -n 's/^ZooKeeper server \(.*\) is on \(.*\) (pid \([0-9]*\).*/\1 \2 \3/p' "$log" | {
	while read -r number address pid; do
		# A server answers the command srvr with its state.
		if echo srvr | curl -s --max-time 10 --noproxy '*' "telnet://$address" | grep -q '^Mode: leader'; then
			kill -9 "$pid"
			echo "killed the leader, server $number"
			exit 0
		fi
	done
	echo "no server in $log is the leader; is make run still running?" >&2
	exit 1
}
