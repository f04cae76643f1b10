// Package sdk drives generated clients. It is a module of its own so that the
// generators stay out of zklock's go.mod, and it builds only in the copy that
// tests/clients/generated/go makes and generates the clients in.
package sdk

import (
	"crypto/rand"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// replica is the URL of a running zklock.
var replica = os.Getenv("ZKLOCK_URL")

// forEachName runs a test on a plain name, and on names that a path must escape.
func forEachName(t *testing.T, test func(t *testing.T, name, key string)) {
	for _, name := range []string{"account-42", "tenants/7/invoices", "é 100%2F?#+"} {
		t.Run(name, func(t *testing.T) { test(t, name, rand.Text()) })
	}
}

// as ends the test unless a call succeeded with a result of type T.
func as[T, Result any](t *testing.T, result Result, err error) T {
	t.Helper()
	require.NoError(t, err)
	typed, ok := any(result).(T)
	require.True(t, ok, "want a %T, have %#v", typed, result)
	return typed
}
