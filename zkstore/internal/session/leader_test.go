package session

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/zkstore/internal/hosts"
)

// balance sends each connection to the next of its back ends.
func balance(t *testing.T, backEnds ...string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var turn atomic.Int64
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				server, err := net.Dial("tcp", backEnds[int(turn.Add(1))%len(backEnds)])
				if err != nil {
					return
				}
				go func() {
					defer server.Close()
					_, _ = io.Copy(server, client)
				}()
				_, _ = io.Copy(client, server)
			}()
		}
	}()
	return listener.Addr().String()
}

func TestOnlyTheLeaderPassesTheProof(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	install, err := ensemble.Find("")
	require.NoError(t, err)
	zk, err := ensemble.Start(ctx, ensemble.Config{Install: install, Dir: t.TempDir(), Servers: 3})
	require.NoError(t, err)
	defer zk.Stop()
	leader, err := zk.Leader(ctx)
	require.NoError(t, err)
	all := zk.Addrs()
	follower := all[(leader+1)%3]

	// test puts the first address to the test, whatever srvr says of it.
	test := func(addrs ...string) (*term, error) {
		servers := hosts.New(addrs, 50, nil, zerolog.Nop())
		return NewManager(ctx, servers, Config{Reuse: true}).testLeader(ctx, servers.Hosts()[0])
	}
	found, err := test(all[leader], follower)
	require.NoError(t, err)
	require.EqualValues(t, leader+1, found.server)

	_, err = test(follower, all[leader])
	require.ErrorContains(t, err, "did not answer as the leader would")
	_, err = test(follower, balance(t, follower))
	require.ErrorContains(t, err, "two addresses lead to one server")
	_, err = test(balance(t, all...))
	require.ErrorContains(t, err, "names one address")

	one, another := balance(t, all...), balance(t, all[0], all[1], all[2], all[0])
	passed := 0
	for range 12 {
		if found, err := test(one, another); err == nil {
			require.EqualValues(t, leader+1, found.server)
			passed++
		}
	}
	require.Positive(t, passed)
}
