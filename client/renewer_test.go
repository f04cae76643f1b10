package client

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// allRenewed answers a renewal of one lease or of many, and refuses that of one token.
func allRenewed(except int64, refusal string) handler {
	return func(c call) *http.Response {
		if len(c.leases) == 0 {
			return granted(1, 0, false)
		}
		results := make([]string, len(c.leases))
		for i, lease := range c.leases {
			results[i] = `{"status":200,"ttl_seconds":10,"renew_after_seconds":3}`
			if lease.Token == except {
				results[i] = refusal
			}
		}
		return reply(200, `{"results":[`+strings.Join(results, ",")+`]}`)
	}
}

func TestLeasesFallIntoStep(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake) {
		f.post = allRenewed(0, "")
		var locks []*Lock
		for range MaxRenewals + 200 {
			locks = append(locks, f.acquire(t, Options{}))
			time.Sleep(7 * time.Millisecond)
		}
		before := len(f.seen("POST"))
		time.Sleep(30 * time.Second)
		require.LessOrEqual(t, len(f.seen("POST"))-before, 3*11, "the leases need 2 or 3 requests every 3s")
		for _, c := range f.seen("POST") {
			require.LessOrEqual(t, len(c.leases), MaxRenewals)
		}
		for _, l := range locks {
			require.NoError(t, l.Err())
		}
	})
}

func TestOneLeaseOfABatchFailsAlone(t *testing.T) {
	for refusal, lostAt := range map[string]time.Duration{
		`{"status":410,"code":"not_holder"}`:  3 * time.Second,
		`{"status":503,"code":"unavailable"}`: 7900 * time.Millisecond,
	} {
		withFake(t, 1, func(t *testing.T, f *fake) {
			f.post = func(c call) *http.Response {
				if len(c.leases) == 0 && c.token == 2 {
					return c.hang()
				}
				return allRenewed(2, refusal)(c)
			}
			good, bad := f.acquire(t, Options{}), f.acquire(t, Options{})
			<-bad.Context().Done()
			require.Equal(t, lostAt, f.now())
			time.Sleep(time.Minute)
			require.NoError(t, good.Err())
		})
	}
}

func TestAStuckRequestDelaysNoOtherLease(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake) {
		f.post = func(c call) *http.Response {
			if c.token != 2 {
				return c.hang()
			}
			return granted(2, 0, false)
		}
		f.acquire(t, Options{})
		time.Sleep(2 * time.Second)
		later := f.acquire(t, Options{})
		time.Sleep(3*time.Second + time.Millisecond)
		require.Equal(t, 9899*time.Millisecond, later.Lease().Remaining())
	})
}

func TestMaxHoldEndsTheWorkAndTheRenewals(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake) {
		err := f.Do(t.Context(), "x", Options{MaxHold: 7100 * time.Millisecond, Keep: 9 * time.Second}, func(ctx context.Context, _ int64) error {
			<-ctx.Done()
			require.Equal(t, 7100*time.Millisecond, f.now())
			time.Sleep(time.Minute)
			return nil
		})
		require.ErrorIs(t, err, ErrLeaseLost)
		require.ErrorIs(t, err, ErrMaxHold)
		require.Len(t, f.seen("POST"), 2)
		require.Equal(t, "end=failed&token=1", f.seen("DELETE")[0].URL.RawQuery)
	})
}

func TestAKeepIsTriedOnceAndCountsFromTheGrant(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake) {
		for range 2 {
			require.NoError(t, f.Do(t.Context(), "x", Options{Keep: time.Hour}, func(context.Context, int64) error {
				time.Sleep(100500 * time.Millisecond)
				return nil
			}))
		}
		var keeps []string
		for _, c := range f.seen("DELETE") {
			keeps = append(keeps, fmt.Sprint(strings.Contains(c.URL.Path, "keep-check"), " ", c.URL.Query().Get("keep_seconds")))
		}
		require.Equal(t, []string{"true 3600", "true ", "false 3500", "false 3500"}, keeps)
	})
}

func TestOnlyACallThatEndsWithTheWorkIsRefusedAsADeadlock(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake) {
		twin, err := New(f.cfg)
		require.NoError(t, err)
		elsewhere, err := New(Config{URLs: []string{"http://elsewhere"}, HTTPClient: f.cfg.HTTPClient})
		require.NoError(t, err)
		nothing := func(context.Context, int64) error { return nil }
		require.NoError(t, f.Do(t.Context(), "x", Options{}, func(ctx context.Context, _ int64) error {
			err := twin.Do(ctx, "x", Options{Wait: Forever}, nothing)
			require.ErrorIs(t, err, ErrDeadlock)
			require.ErrorIs(t, err, ErrHeld)
			// The fake grants whatever reaches it.
			require.NoError(t, f.Do(context.WithoutCancel(ctx), "x", Options{}, nothing))
			detached, cancel := context.WithTimeout(Detach(ctx), time.Hour)
			defer cancel()
			require.NoError(t, f.Do(detached, "x", Options{}, nothing))
			return elsewhere.Do(ctx, "x", Options{}, nothing)
		}))
		l := f.acquire(t, Options{})
		require.NoError(t, f.Do(l.Context(), "x", Options{}, nothing), "another goroutine may release a lock from Acquire")
	})
}

func TestAKeepIsTriedAfterAnOutageToo(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake) {
		f.put = func(c call) *http.Response {
			if c.at < time.Minute {
				return nil
			}
			return granted(1, 0, false)
		}
		f.del = func(call) *http.Response { return refused(400, "ttl_out_of_range", "") }
		_, err := f.Acquire(t.Context(), "x", Options{Keep: time.Hour})
		require.ErrorIs(t, err, ErrUnavailable)
		require.LessOrEqual(t, f.now(), 10*time.Second)
		_, err = f.Acquire(t.Context(), "x", Options{Keep: time.Hour, Wait: time.Hour})
		require.ErrorIs(t, err, ErrInvalid)
	})
}
