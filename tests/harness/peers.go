package harness

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"example.com/zklock/internal/ensemble"
)

// peerNetwork carries all traffic between an ensemble's servers, through a
// pair of relays for each ordered pair of servers.
type peerNetwork struct {
	ports []ensemble.Ports // where the servers really listen
	links map[pair]*peerLink
}

// pair names the connections that one server dials to another.
type pair struct{ from, to int }

type peerLink struct {
	quorum, election *relay
	outbound         gate // from the dialler, on both ports
	quorumInbound    gate // followers dial, so this is what a leader sends
	electionInbound  gate
}

func newPeerNetwork(servers int) (*peerNetwork, error) {
	ports, err := ensemble.FreePorts(servers)
	if err != nil {
		return nil, err
	}
	n := &peerNetwork{ports: ports, links: map[pair]*peerLink{}}
	for i := range servers {
		for to := range servers {
			if to != i {
				n.links[pair{i, to}] = &peerLink{}
			}
		}
	}
	// An election relay looks up the port of another, so it waits for them all.
	wired := make(chan struct{})
	for p, link := range n.links {
		link.quorum, err = startRelay(func(ctx context.Context, c net.Conn) { n.carryQuorum(ctx, p, c) })
		if err == nil {
			link.election, err = startRelay(func(ctx context.Context, c net.Conn) {
				select {
				case <-wired:
					n.carryElection(ctx, p, c)
				case <-ctx.Done():
				}
			})
		}
		if err != nil {
			n.close()
			return nil, err
		}
	}
	close(wired)
	return n, nil
}

// route gives the ports at which one server finds another.
func (n *peerNetwork) route(from, to int) ensemble.Ports {
	ports := n.ports[to]
	if link, ok := n.links[pair{from, to}]; ok {
		ports.Quorum, ports.Election = link.quorum.port, link.election.port
	}
	return ports
}

func (n *peerNetwork) carryQuorum(ctx context.Context, p pair, follower net.Conn) {
	link := n.links[p]
	if !link.outbound.pass(ctx) {
		return
	}
	// A follower may dial just before its new leader listens. It would retry a
	// refusal, but we have already accepted, so we retry for it.
	retrying, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var leader net.Conn
	if Poll(retrying, func() (err error) {
		leader, err = dial(ctx, loopback(n.ports[p.to].Quorum))
		return err
	}) == nil {
		splice(ctx, follower, leader, &link.outbound, &link.quorumInbound)
	}
}

func (n *peerNetwork) carryElection(ctx context.Context, p pair, caller net.Conn) {
	link := n.links[p]
	greeting, err := readGreeting(caller, loopback(n.route(p.to, p.from).Election))
	if err != nil || !link.outbound.pass(ctx) {
		return
	}
	peer, err := dial(ctx, loopback(n.ports[p.to].Election))
	if err != nil {
		return
	}
	if _, err := peer.Write(greeting); err == nil {
		splice(ctx, caller, peer, &link.outbound, &link.electionInbound)
	}
}

// readGreeting reads the first message of an election connection, and replaces
// the caller's address in it. A peer with a higher id hangs up and calls that
// address back, which would otherwise bypass the relays.
func readGreeting(caller io.Reader, callBack string) ([]byte, error) {
	versionAndID := make([]byte, 16)
	if _, err := io.ReadFull(caller, versionAndID); err != nil {
		return nil, err
	}
	if _, err := readFrame(caller); err != nil {
		return nil, fmt.Errorf("reading the caller's address: %w", err)
	}
	greeting := binary.BigEndian.AppendUint32(versionAndID, uint32(len(callBack)))
	return append(greeting, callBack...), nil
}

func splice(ctx context.Context, dialler, listener net.Conn, outbound, inbound *gate) {
	var both sync.WaitGroup
	both.Go(func() { outbound.pump(ctx, listener, dialler) })
	inbound.pump(ctx, dialler, listener)
	both.Wait()
}

func (n *peerNetwork) isolate(server int) {
	for p, link := range n.links {
		if p.from == server || p.to == server {
			link.outbound.shut()
			link.quorumInbound.shut()
			link.electionInbound.shut()
		}
	}
}

func (n *peerNetwork) lag(follower int) {
	for p, link := range n.links {
		if p.from == follower {
			link.quorumInbound.shut()
		}
	}
}

func (n *peerNetwork) heal() {
	for _, link := range n.links {
		link.outbound.open()
		link.quorumInbound.open()
		link.electionInbound.open()
	}
}

// close does nothing to a nil network.
func (n *peerNetwork) close() {
	if n == nil {
		return
	}
	for _, link := range n.links {
		for _, r := range []*relay{link.quorum, link.election} {
			if r != nil {
				r.close()
			}
		}
	}
}
