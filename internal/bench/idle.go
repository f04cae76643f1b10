package bench

import (
	"context"
	"math/rand/v2"
	"time"
)

// The pauses vary, so that they cannot fall in step with a timer of the service.
const (
	idleMinPause = 200 * time.Millisecond
	idleMaxPause = 400 * time.Millisecond
)

// idle has one client take and release a new name now and then.
func idle(ctx context.Context, r *run) error {
	r.result.Clients = 1
	r.closedLoop(ctx, "jobs", 1, func() {}, func(ctx context.Context, _ int) {
		for name := 0; Sleep(ctx, idleMinPause+rand.N(idleMaxPause-idleMinPause)); name++ {
			r.job(r.calls, r.lockRequest(0, name), time.Now())
		}
	})
	return nil
}
