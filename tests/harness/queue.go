package harness

import (
	"fmt"
	"net/http"
	"testing"
)

// AwaitWaiters returns a lock's state once it has exactly count waiters.
func (c *Caller) AwaitWaiters(t testing.TB, name string, count int) State {
	t.Helper()
	var state State
	Eventually(t, func() error {
		if state = c.Settle(t, Inspect(name)).Want(t, http.StatusOK).State; state.WaiterCount != count {
			return fmt.Errorf("%q has %d waiters, not %d", name, state.WaiterCount, count)
		}
		return nil
	})
	return state
}
