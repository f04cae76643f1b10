package zkstore

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAGateAbsorbsABurstAndShedsAFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const burst = shortQueue + 50
		g := &gate{free: 1, maxDelay: time.Second, maxQueue: burst + 1}
		require.True(t, g.enter(t.Context(), false))
		admitted := make(chan int, burst+1)
		arrive := func(i int, patient bool) {
			go func() {
				if g.enter(t.Context(), patient) {
					admitted <- i
				}
			}()
			synctest.Wait()
		}
		for i := range burst {
			arrive(i, false)
		}
		time.Sleep(2 * time.Second)
		require.False(t, g.enter(t.Context(), false), "the queue has stood too long")
		arrive(burst, true)
		require.False(t, g.enter(t.Context(), true), "the queue is full")

		for i := range burst + 1 {
			g.leave()
			require.Equal(t, i, <-admitted)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		require.False(t, g.enter(ctx, false))
		require.NoError(t, ctx.Err(), "there must be time left to answer")
		g.leave()
		require.True(t, g.enter(ctx, false))
	})
}

func TestAGateThatFellBehindKeepsItsQueueShortUntilItCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &gate{free: 1, maxDelay: time.Second, maxQueue: 10 * shortQueue}
		require.True(t, g.enter(t.Context(), false))
		arrive := func(count int) (queued int) {
			for range count {
				go g.enter(t.Context(), false)
			}
			synctest.Wait()
			return g.queue.Len()
		}
		serve := func(count int) {
			for range count {
				g.leave()
			}
			synctest.Wait()
		}
		arrive(shortQueue)
		time.Sleep(2 * time.Second)
		require.Equal(t, shortQueue, arrive(1))

		serve(shortQueue)
		require.Equal(t, shortQueue, arrive(2*shortQueue), "nobody has waited long, but the gate has not been free")
		serve(shortQueue + 1)
		require.Equal(t, 2*shortQueue, arrive(2*shortQueue+1), "having caught up, it takes a burst again")
	})
}
