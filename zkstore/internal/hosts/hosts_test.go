package hosts

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
)

func TestAddressesAsPeopleTypeThem(t *testing.T) {
	addrs, err := ParseAddrs([]string{"zk1", " zk2:2182 ", "", "zk1:2181", "::1", "[::2]:7"})
	require.NoError(t, err)
	require.Equal(t, []string{"zk1:2181", "zk2:2182", "[::1]:2181", "[::2]:7"}, addrs)

	for entry, cure := range map[string]string{
		"zk1:2181/locks": "--zk-root", "zk://zk1": "no scheme", "zk1 zk2": "commas",
		"zk1:2181 zk2:2181": "commas", "zk1:2181:2182": "host:port", "zk1:99999": "host:port", " ": "no server",
	} {
		_, err := ParseAddrs([]string{entry})
		require.ErrorContains(t, err, cure, entry)
	}
}

func TestTheBudgetHoldsUntilALinkIsClosed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	set := New([]string{listener.Addr().String()}, 1, nil, zerolog.Nop())
	dial := func(patience time.Duration) (*Link, error) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		return set.Dial(ctx, Choice{})
	}
	first, err := dial(time.Minute)
	require.NoError(t, err)
	require.NoError(t, first.CloseWrite())
	_, err = dial(200 * time.Millisecond)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	require.NoError(t, first.Close())
	second, err := dial(time.Minute)
	require.NoError(t, err)
	require.NoError(t, second.Close())
}
