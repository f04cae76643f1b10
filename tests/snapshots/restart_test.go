package snapshots_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

// Nothing is staged here: the servers write their own snapshots, which the ballast makes slow.
func TestARollingRestartHidesNoHolder(t *testing.T) {
	const ballast, names, callers = 8000, 6000, 24
	zk := harness.StartServers(t, ensemble.Config{Servers: 3, Settings: map[string]string{"snapCount": "600"}})
	caller := replicas.Replica(t, root, zk.Addrs()...).Unchecked()
	metadata := map[string]string{"ballast": strings.Repeat("x", 4000)}
	caller.AllOK(t, ballast, func(i int) harness.Request {
		return harness.Acquire("ballast-"+strconv.Itoa(i), harness.Claim{TTL: time.Hour, Metadata: metadata, Key: strconv.Itoa(i)})
	})

	held := make([]harness.Lease, names)
	retaking, ctx := errgroup.WithContext(t.Context())
	retaking.SetLimit(callers)
	for i := range held {
		retaking.Go(func() (err error) {
			held[i], err = retake(ctx, caller, "retaken-"+strconv.Itoa(i))
			return err
		})
	}
	require.NoError(t, retaking.Wait())

	for _, server := range zk.Servers() {
		restart(t, zk, server)
	}
	for i, server := range zk.Addrs() {
		shown := map[string]harness.State{}
		for _, state := range replicas.Replica(t, root, server).Unchecked().ListAll(t, "retaken-", 1000) {
			shown[state.Name] = state
		}
		missing := 0
		for _, lease := range held {
			if !shown[lease.Name].HeldBy(lease.Token) {
				missing++
			}
		}
		assert.Zero(t, missing, "server %d hides %d of %d holders", i, missing, names)
	}
}

// retake takes a lock, releases it and takes it again.
func retake(ctx context.Context, caller *harness.Caller, name string) (harness.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	send := func(request harness.Request, status int) (harness.Answer, error) {
		request = request.With("Idempotency-Key", harness.NewKey())
		answer, err := harness.Insist(ctx, caller.Do, func() harness.Request { return request })
		if err == nil && answer.Status != status {
			err = fmt.Errorf("%v; want status %d", answer, status)
		}
		return answer, err
	}
	take := harness.Acquire(name, harness.Claim{TTL: time.Hour})
	grant, err := send(take, http.StatusOK)
	if err == nil {
		_, err = send(grant.Release(), http.StatusNoContent)
	}
	if err == nil {
		grant, err = send(take, http.StatusOK)
	}
	return grant.Lease, err
}
