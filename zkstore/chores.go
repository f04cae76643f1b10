package zkstore

import (
	"context"
	"sync/atomic"
	"time"
)

// maxChores bounds the tidying that may be pending.
const maxChores = 4096

// chores runs optional tidying in the background. Whatever a chore would remove
// also ends by itself, so dropping one loses only time.
type chores struct{ pending atomic.Int32 }

// start repeats do until it succeeds or limit has passed.
func (c *chores) start(life context.Context, limit time.Duration, do func(context.Context) error) {
	if c.pending.Add(1) > maxChores {
		c.pending.Add(-1)
		return
	}
	go func() {
		defer c.pending.Add(-1)
		ctx, cancel := context.WithTimeout(life, limit)
		defer cancel()
		for attempt := 0; do(ctx) != nil; attempt++ {
			if pause(ctx, attempt) != nil {
				return
			}
		}
	}()
}

// wait gives pending chores a last chance to finish.
func (c *chores) wait(limit time.Duration) {
	for deadline := time.Now().Add(limit); c.pending.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
}
