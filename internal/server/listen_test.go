package server

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhichReplicasCheckTheHost(t *testing.T) {
	loopback, everywhere := &net.TCPAddr{IP: net.IPv6loopback}, &net.TCPAddr{IP: net.IPv4zero}
	require.NotNil(t, allowedHosts(Config{}, loopback))
	require.NotNil(t, allowedHosts(Config{AllowAnonymous: true}, loopback))
	require.Nil(t, allowedHosts(Config{KeysFile: "keys"}, loopback))
	require.Nil(t, allowedHosts(Config{AllowAnonymous: true}, everywhere))

	named := allowedHosts(Config{AllowAnonymous: true, AllowedHosts: []string{"Locks.Test:80"}}, everywhere)
	require.True(t, named.Allow("locks.test"))
	require.False(t, named.Allow("other.test"))
}
