package client

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	keyFile := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(keyFile, []byte("\ufeffsecret \r\n"), 0o600))
	t.Setenv("ZKLOCK_URL", " http://a:8080/, http://b:8080,\r")
	t.Setenv("ZKLOCK_API_KEY", "")
	t.Setenv("ZKLOCK_API_KEY_FILE", keyFile)
	t.Setenv("ZKLOCK_RETRY_FOR", "0")
	t.Setenv("ZKLOCK_WAIT_SLICE", "3")
	c, err := FromEnv()
	require.NoError(t, err)
	require.Equal(t, Config{
		URLs: []string{"http://a:8080", "http://b:8080"}, APIKey: "secret",
		AttemptTimeout: 2 * time.Second, RetryFor: time.Nanosecond, WaitSlice: 3 * time.Second,
	}, c.cfg)
}

func TestABadSettingIsNamed(t *testing.T) {
	for _, name := range []string{"ZKLOCK_API_KEY_FILE", "ZKLOCK_CA_FILE", "ZKLOCK_CERT_FILE", "ZKLOCK_RETRY_FOR", "ZKLOCK_WAIT_SLICE"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("ZKLOCK_API_KEY", "")
			t.Setenv(name, "no such thing")
			_, err := FromEnv()
			require.ErrorContains(t, err, name)
		})
	}
}
