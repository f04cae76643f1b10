package production_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestAQuotedIdempotencyKeyIsTheSameKey(t *testing.T) {
	t.Parallel()
	replica := start(t, harness.NewRoot())
	grant := replica.OK(t, harness.Acquire("a", harness.Claim{TTL: harness.Long, Key: `"k"`}))
	replay := replica.OK(t, harness.Acquire("a", harness.Claim{TTL: harness.Long, Key: `k`}))
	require.True(t, replay.Lease.Replayed)
	replica.OK(t, grant.Release().With("Idempotency-Key", `r`))
	replica.OK(t, grant.Release().With("Idempotency-Key", `"r"`))
}
