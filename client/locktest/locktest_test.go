package locktest_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/require"

	"example.com/zklock/client"
	"example.com/zklock/client/locktest"
)

// The rules of a lock are tested in tests/clients/conformance, beside the real service.

func sendDigest(ctx context.Context, locks *client.Client, send func(context.Context) error) error {
	err := locks.Do(ctx, "digest", client.Options{Keep: 20 * time.Hour}, func(ctx context.Context, _ int64) error {
		return send(ctx)
	})
	if errors.Is(err, client.ErrHeld) {
		return nil // Another host has it.
	}
	return err
}

func TestTheDigestGoesOutOnceADay(t *testing.T) {
	service := locktest.New()
	sent := 0
	send := func(context.Context) error { sent++; return nil }

	require.NoError(t, sendDigest(t.Context(), service.Client(), send))
	require.NoError(t, sendDigest(t.Context(), service.Client(), send))
	require.Equal(t, 1, sent)

	service.Advance(24 * time.Hour)
	err := sendDigest(t.Context(), service.Client(), func(ctx context.Context) error {
		service.Lose("digest")
		return ctx.Err()
	})
	require.ErrorIs(t, err, client.ErrLeaseLost)
}

func TestLoseHasEndedTheWorksContextWhenItReturns(t *testing.T) {
	service := locktest.New()
	err := service.Client().Do(t.Context(), "x", client.Options{}, func(ctx context.Context, _ int64) error {
		service.Lose("x")
		require.ErrorIs(t, context.Cause(ctx), client.ErrLeaseLost)
		return nil
	})
	require.ErrorIs(t, err, client.ErrLeaseLost)
}

func TestABareLeaseFollowsTheClock(t *testing.T) {
	service := locktest.New()
	lease, err := service.Client().Grant(t.Context(), "x", client.Options{TTL: time.Hour})
	require.NoError(t, err)
	service.Advance(2 * time.Hour)
	require.Negative(t, lease.Remaining())
}

func TestAWaiterOutlastsAJumpAndGetsTheKeptLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := locktest.New()
		locks := service.Client()
		require.NoError(t, sendDigest(t.Context(), locks, func(context.Context) error { return nil }))
		granted := make(chan error, 1)
		go func() {
			granted <- locks.Do(t.Context(), "digest", client.Options{Wait: client.Forever}, func(context.Context, int64) error { return nil })
		}()
		synctest.Wait()
		service.Advance(19 * time.Hour)
		time.Sleep(time.Minute)
		require.Empty(t, granted)
		began := time.Now()
		service.Advance(time.Hour)
		require.NoError(t, <-granted)
		require.Less(t, time.Since(began), time.Second)
	})
}

func TestItWorksInsideAChiHandler(t *testing.T) {
	locks := locktest.New().Client()
	router := chi.NewRouter()
	router.Post("/accounts/{id}", func(w http.ResponseWriter, r *http.Request) {
		require.NoError(t, locks.Do(r.Context(), "account", client.Options{}, func(context.Context, int64) error { return nil }))
		_, _ = w.Write([]byte(chi.URLParam(r, "id")))
	})
	answer := httptest.NewRecorder()
	router.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/accounts/42", nil))
	require.Equal(t, "42", answer.Body.String())
}

func TestAMisusedControlSaysWhy(t *testing.T) {
	service := locktest.New()
	service.Occupy("x", "somebody")
	require.PanicsWithValue(t, `locktest: "x" is held, or others are waiting for it`, func() { service.Occupy("x", "another") })
	require.PanicsWithValue(t, `locktest: nobody holds "y"`, func() { service.Lose("y") })
	require.PanicsWithValue(t, `locktest: nobody occupies "y"`, func() { service.Free("y") })
}

func TestAJumpEndsWaitsAndLeasesInTheirOrder(t *testing.T) {
	for wait, want := range map[time.Duration]error{59 * time.Minute: client.ErrHeld, 61 * time.Minute: nil} {
		synctest.Test(t, func(t *testing.T) {
			service := locktest.New()
			_, err := service.Client().Grant(t.Context(), "x", client.Options{TTL: time.Hour})
			require.NoError(t, err)
			ended := make(chan error)
			go func() {
				ended <- service.Client().Do(t.Context(), "x", client.Options{Wait: wait}, func(context.Context, int64) error { return nil })
			}()
			synctest.Wait()
			service.Advance(2 * time.Hour)
			require.ErrorIs(t, <-ended, want)
		})
	}
}
