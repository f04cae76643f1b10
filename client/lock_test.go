package client

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheContextEndsOneMarginBeforeTheDeadline(t *testing.T) {
	for name, post := range map[string]handler{
		"hanging":      call.hang,
		"unavailable":  func(call) *http.Response { return refused(503, "unavailable", "60") },
		"unauthorized": func(call) *http.Response { return refused(401, "unauthorized", "") },
	} {
		t.Run(name, func(t *testing.T) {
			withFake(t, 2, func(t *testing.T, f *fake) {
				f.post = post
				l := f.acquire(t, Options{})
				<-l.Context().Done()
				require.Equal(t, 7900*time.Millisecond, f.now())
				require.ErrorIs(t, context.Cause(l.Context()), ErrLeaseLost)
				require.Greater(t, len(f.seen("POST")), 3)
				require.Empty(t, f.seen("DELETE"), "the work may still be running")
			})
		})
	}
}

func TestARenewalCountsFromItsSending(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake) {
		f.post = func(c call) *http.Response {
			if c.nth > 1 {
				return c.hang()
			}
			return c.after(2*time.Second, granted(1, 0, false))
		}
		<-f.acquire(t, Options{}).Context().Done()
		require.Equal(t, (3000+7900)*time.Millisecond, f.now())
	})
}

func TestARenewalAnsweredAfterTheDeadlineDoesNotCount(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake) {
		f.post = func(call) *http.Response {
			f.suspended.Add(int64(7 * time.Second))
			return granted(1, 0, false)
		}
		l := f.acquire(t, Options{})
		<-l.Context().Done()
		require.Len(t, f.seen("POST"), 1)
		require.Negative(t, l.Lease().Remaining())
	})
}

func TestSystemSuspendUsesUpTheLease(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake) {
		l := f.acquire(t, Options{})
		time.Sleep(100 * time.Millisecond)
		f.suspended.Add(int64(time.Hour))
		<-l.Context().Done()
		require.LessOrEqual(t, f.now(), clockCheckInterval)
		require.ErrorIs(t, l.Err(), ErrLeaseLost)
	})
}

func TestTwoFrozenReplicasCostNoLease(t *testing.T) {
	withFake(t, 3, func(t *testing.T, f *fake) {
		f.post = func(c call) *http.Response {
			if c.Host != "c" {
				return c.hang()
			}
			return granted(1, 0, false)
		}
		l := f.acquire(t, Options{StopMargin: 5 * time.Second})
		time.Sleep(time.Minute)
		require.NoError(t, l.Err())
		for _, c := range f.seen("POST")[2:] {
			require.Equal(t, "c", c.Host, "it stays with the replica that works")
		}
	})
}

func TestASlowServiceCostsNoLease(t *testing.T) {
	withFake(t, 2, func(t *testing.T, f *fake) {
		f.post = func(c call) *http.Response { return c.after(2500*time.Millisecond, granted(1, 0, false)) }
		l := f.acquire(t, Options{})
		time.Sleep(time.Minute)
		require.NoError(t, l.Err())
	})
}

func TestDoRenewsUntilCancelledWorkHasReturned(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		failure := errors.New("the work's own")
		err := f.Do(ctx, "x", Options{}, func(ctx context.Context, _ int64) error {
			<-ctx.Done()
			time.Sleep(30 * time.Second)
			return failure
		})
		require.Equal(t, failure, err)
		require.Len(t, f.seen("POST"), 10)
		require.Equal(t, 31*time.Second, f.seen("DELETE")[0].at)
	})
}

func TestDoReportsALossThatTheWorkIgnored(t *testing.T) {
	for _, lasts := range []time.Duration{time.Second, time.Minute} { // noticed by the release, or by a renewal
		withFake(t, 1, func(t *testing.T, f *fake) {
			f.post = func(call) *http.Response { return refused(410, "not_holder", "") }
			f.del = f.post
			err := f.Do(t.Context(), "x", Options{}, func(context.Context, int64) error {
				time.Sleep(lasts)
				return nil
			})
			require.ErrorIs(t, err, ErrLeaseLost)
			require.ErrorIs(t, err, ErrNotHolder)
		})
	}
}

func TestDoReleasesAfterAPanic(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake) {
		require.Panics(t, func() {
			_ = f.Do(t.Context(), "x", Options{}, func(context.Context, int64) error { panic("oops") })
		})
		require.Len(t, f.seen("DELETE"), 1)
	})
}

func TestALengthenedLeaseIsPacedAndTimedByItsNewTTL(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake) {
		f.post = func(c call) *http.Response {
			switch c.nth {
			case 1: // The lengthening overtakes this renewal.
				return c.after(500*time.Millisecond, renewed(10*time.Second))
			case 2, 3:
				return renewed(100 * time.Second)
			}
			return c.hang()
		}
		l := f.acquire(t, Options{})
		time.Sleep(3100 * time.Millisecond)
		require.NoError(t, l.Lengthen(t.Context(), 100*time.Second))
		require.NoError(t, l.Lengthen(t.Context(), 50*time.Second))
		<-l.Context().Done()
		posts := f.seen("POST")
		require.Equal(t, 100*time.Second, posts[1].ttl)
		require.Zero(t, posts[2].ttl)
		require.Equal(t, 30*time.Second, posts[2].at-posts[1].at)
		require.Equal(t, 97*time.Second, f.now()-posts[2].at, "99% of the TTL, less the stop margin")
	})
}

func TestARevokedHolderStopsWithinItsLeaseAndThenReleases(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake) {
		f.post = func(call) *http.Response { return revoked() }
		err := f.Do(t.Context(), "x", Options{}, func(ctx context.Context, _ int64) error {
			<-ctx.Done()
			require.Equal(t, 6900*time.Millisecond, FromContext(ctx).Lease().Remaining())
			time.Sleep(time.Second)
			return nil
		})
		require.ErrorIs(t, err, ErrLeaseLost)
		require.ErrorIs(t, err, ErrRevoked)
		require.NotErrorIs(t, err, ErrNotHolder)
		require.Len(t, f.seen("POST"), 1)
		require.Equal(t, 4*time.Second, f.seen("DELETE")[0].at)
	})
}
