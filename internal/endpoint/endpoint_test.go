package endpoint

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParseURL(t *testing.T) {
	u, err := ParseURL(" https://locks.test:8443/zklock/\n")
	require.NoError(t, err)
	require.Equal(t, "https://locks.test:8443/zklock/", u.String())

	for _, text := range []string{"", "locks.test:8080", "ftp://locks.test", "http://", "http://a?b", "http://a#b", "http://me:secret@a"} {
		_, err := ParseURL(text)
		require.Error(t, err, text)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestCheckAPIKey(t *testing.T) {
	require.NoError(t, CheckAPIKey(""))
	require.NoError(t, CheckAPIKey("zkl_secret"))
	for _, key := range []string{"Bearer secret", "secret\r\nHost: a", "secreté"} {
		err := CheckAPIKey(key)
		require.Error(t, err, key)
		require.NotContains(t, err.Error(), "secret")
	}
}
