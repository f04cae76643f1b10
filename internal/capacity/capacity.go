// Package capacity works out how many callers a replica can take, from the
// descriptors and the memory that its process has.
//
// Every request in progress has a connection, and a connection costs a descriptor
// and a bounded amount of memory. So one number, of connections, bounds both.
package capacity

import "cmp"

const (
	defaultWaiters = 20000
	// defaultSpare is the room for requests that do not wait.
	defaultSpare = 10000

	// reservedFiles are for about 75 connections to ZooKeeper, probes, DNS and files.
	reservedFiles = 128
	// reservedBytes are for a replica with no callers.
	reservedBytes = 64 << 20
	// connectionBytes covers a waiter, or a request with the largest headers and body.
	connectionBytes = 80 << 10
	// fewestConnections is what even the smallest memory limit allows.
	fewestConnections = 64
)

// Resources is what a process may use. Zero means that no limit is known.
type Resources struct {
	Files       int
	MemoryBytes int64
}

// Limits bounds a replica's callers.
type Limits struct {
	Connections int
	Waiters     int // fewer than Connections
}

// Plan fills in the limits that are zero in given. Those that are set override the
// estimate of memory, but are lowered if there are not the descriptors for them.
func Plan(given Limits, have Resources) Limits {
	connections := cmp.Or(given.Connections, cmp.Or(given.Waiters, defaultWaiters)+defaultSpare)
	if have.MemoryBytes > 0 && given.Connections == 0 {
		affordable := max((have.MemoryBytes-reservedBytes)/connectionBytes, fewestConnections, int64(given.Waiters)*3/2+1)
		connections = int(min(int64(connections), affordable))
	}
	waiters := given.Waiters
	if given.Connections > defaultWaiters {
		waiters = cmp.Or(waiters, defaultWaiters)
	}
	if usable := max(have.Files-min(reservedFiles, have.Files/2), 2); have.Files > 0 && connections > usable {
		connections = usable
		waiters = min(waiters, connections*7/8)
	}
	return Limits{Connections: connections, Waiters: cmp.Or(waiters, min(defaultWaiters, connections*2/3))}
}

// BusyForWaits is the most connections that may be busy when a wait is admitted.
func (l Limits) BusyForWaits() int { return l.Waiters + (l.Connections-l.Waiters)/3 }

// BusyForGrants is the same for other acquisitions, and for reads. The connections
// beyond it are kept for renewals, releases, health checks and metrics.
func (l Limits) BusyForGrants() int { return l.Waiters + (l.Connections-l.Waiters)*2/3 }
