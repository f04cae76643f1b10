package bench

import (
	"context"
	"sync"
	"time"
)

// closedLoop runs the clients, measures for the Duration once warm has
// returned, and then ends their context and waits for them.
func (r *run) closedLoop(ctx context.Context, unit string, clients int, warm func(), client func(ctx context.Context, i int)) {
	running, stop := context.WithCancel(ctx)
	var all sync.WaitGroup
	for i := range clients {
		all.Go(func() { client(running, i) })
	}
	warm()
	r.measure(unit, func() { Sleep(ctx, r.Duration) })
	stop()
	all.Wait()
}

// job takes a lock and releases it at once.
func (r *run) job(ctx context.Context, req LockRequest, due time.Time) (granted bool) {
	h, err := r.acquire(ctx, req, due)
	if err == nil && r.release(h, time.Now()) == nil {
		r.done.Add(1)
	}
	return err == nil
}

// saturate has each client take and release a new name, again and again.
func saturate(ctx context.Context, r *run) error {
	r.result.Clients = r.Clients
	r.closedLoop(ctx, "jobs", r.Clients, func() {}, func(ctx context.Context, i int) {
		for name := i; ctx.Err() == nil; name += r.Clients {
			if !r.job(r.calls, r.lockRequest(i, name), time.Now()) {
				Sleep(ctx, retryPause)
			}
		}
	})
	return nil
}

// renewals has each client renew one lease without pause.
func renewals(ctx context.Context, r *run) error {
	r.result.Clients = r.Clients
	var granted sync.WaitGroup
	granted.Add(r.Clients)
	r.closedLoop(ctx, "renewals", r.Clients, granted.Wait, func(ctx context.Context, i int) {
		h, err := r.acquireWithRetries(ctx, r.lockRequest(i, i))
		granted.Done()
		if err != nil {
			return
		}
		for ctx.Err() == nil {
			before := h.deadline
			if !r.renew(ctx, &h, time.Now()) {
				return
			}
			if !h.deadline.Equal(before) {
				r.done.Add(1)
			}
		}
		_ = r.release(h, time.Now()) // A failure has been counted.
	})
	return nil
}
