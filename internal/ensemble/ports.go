package ensemble

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"sync"
)

const (
	loopback     = "127.0.0.1"
	lowestPort   = 10000
	portAttempts = 1000
)

// Ports are the TCP ports of one server.
type Ports struct{ Client, Quorum, Election int }

// sentinels keeps the sockets of FreePort from being collected, and so closed.
var sentinels struct {
	sync.Mutex
	conns []net.PacketConn
}

// FreePort reserves a TCP port on 127.0.0.1 for the life of this process.
//
// The port stays safe while nothing listens on it, as when its server is being
// restarted. The kernel will not give it to an outgoing connection, because it
// lies below the ephemeral range. FreePort, in any process, will not give it out
// again, because this process holds the UDP port of the same number.
func FreePort() (int, error) {
	limit := portLimit()
	var err error
	for range portAttempts {
		port := lowestPort + rand.IntN(limit-lowestPort)
		if err = reserve(port); err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("found no free port from %d to %d: %w", lowestPort, limit-1, err)
}

// FreePorts reserves the ports of that many servers.
func FreePorts(servers int) ([]Ports, error) {
	all := make([]Ports, servers)
	for i := range all {
		for _, port := range []*int{&all[i].Client, &all[i].Quorum, &all[i].Election} {
			var err error
			if *port, err = FreePort(); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func reserve(port int) error {
	sentinel, err := net.ListenPacket("udp4", loopbackAddr(port))
	if err != nil {
		return err
	}
	probe, err := net.Listen("tcp4", loopbackAddr(port))
	if err != nil {
		_ = sentinel.Close()
		return err
	}
	sentinels.Lock()
	defer sentinels.Unlock()
	sentinels.conns = append(sentinels.conns, sentinel)
	return probe.Close()
}

// portLimit returns the port below which FreePort chooses. Ephemeral ports start
// at 32768 on Linux and higher elsewhere, unless configured otherwise. A range
// that leaves no room below it is ignored.
func portLimit() int {
	const usual, room = 32768, 1000
	text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if err != nil {
		return usual
	}
	var first int
	if _, err := fmt.Sscan(string(text), &first); err != nil || first < lowestPort+room {
		return usual
	}
	return min(first, usual)
}

func loopbackAddr(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }
