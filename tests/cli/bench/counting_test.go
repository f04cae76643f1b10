package bench_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/bench"
)

// careless misbehaves as zklock cannot be made to: it grants every lock and
// forgets it at once.
func careless(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodPut:
		fmt.Fprint(w, `{"token":7}`)
	case http.MethodGet:
		fmt.Fprint(w, `{"state":"free","version":"1"}`)
	case http.MethodPost:
		refuse(w, http.StatusGone, "not_holder")
	case http.MethodDelete:
		w.WriteHeader(http.StatusNoContent)
	}
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"code":%q}`, code)
}

func serve(t *testing.T, handler http.HandlerFunc) (urlFlag string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return " --url " + server.URL
}

func TestALeaseThatEndsEarlyFailsTheRun(t *testing.T) {
	url := serve(t, careless)
	require.EqualValues(t, 3, start(t, "hold --no-renew --leases 3 --ttl 10m"+url).result(t, 1).Early)

	result := start(t, "renew --clients 2 --duration 1 --ttl 10m"+url).result(t, 1)
	require.EqualValues(t, 2, result.LeasesLost)
	require.Zero(t, result.Done)
}

func TestBulkCountsEachEntryByItsOwnStatus(t *testing.T) {
	var requests atomic.Int64
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodPost:
			careless(w, r)
		case requests.Add(1) == 1:
			fmt.Fprint(w, `{"results":[{"status":200},{"status":410,"code":"not_holder"},{"status":503,"code":"unavailable"}]}`)
		default:
			fmt.Fprint(w, `{"results":[{"status":200},{"status":200}]}`)
		}
	})
	result := start(t, "bulk --clients 1 --batch 3 --duration 1"+url).result(t, 1)
	require.Equal(t, map[string]int64{"not_holder": 1, "unavailable": 1}, result.Errors)
	require.EqualValues(t, 1, result.LeasesLost)
	require.EqualValues(t, 2, result.Latency(bench.OpRelease, bench.CodeOK).Count)
	require.Positive(t, result.Done)
	require.Less(t, result.Done, 2*requests.Load())
}

func TestABreachOfExclusionFailsTheRun(t *testing.T) {
	url := serve(t, careless)
	result := start(t, "semaphore --waiters 1 --max-holders 1 --duration 0.1"+url).result(t, 1)
	require.Positive(t, result.Breaches[bench.BreachBadSlot])

	// With one client nothing overlaps, but the token stands still.
	result = start(t, "transfers --clients 1 --names 2 --duration 0.1"+url).result(t, 1)
	require.Positive(t, result.Breaches[bench.BreachTokenOrder])
}

func TestAnOpenLoopSendsEveryJobAndCountsRefusalsByCode(t *testing.T) {
	var acquires atomic.Int64
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut && acquires.Add(1) > 1 {
			refuse(w, http.StatusTooManyRequests, "overloaded")
			return
		}
		careless(w, r)
	})
	result := start(t, "mission --rate 50 --duration 1"+url).result(t, 0)
	require.Equal(t, map[string]int64{"overloaded": 50}, result.Errors)
	require.Zero(t, result.Done)
}

func TestKeepOffersAllThatFellDueDuringAStallUpToItsBound(t *testing.T) {
	const bound = 100
	var renewals atomic.Int64
	var crowded atomic.Bool
	full := make(chan struct{})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			careless(w, r)
			return
		}
		if renewals.Add(1) == bound {
			time.Sleep(300 * time.Millisecond)
			crowded.Store(renewals.Load() > bound)
			close(full)
		}
		select {
		case <-full:
		case <-r.Context().Done():
		case <-time.After(bench.RequestTimeout):
		}
	})
	result := start(t, fmt.Sprintf("keep --leases 300 --clients %d --duration 3%s", bound, url)).result(t, 0)
	require.False(t, crowded.Load(), "more renewals were in flight than --clients allows")
	require.Zero(t, result.LeasesLost)
	require.GreaterOrEqual(t, result.Latency(bench.OpRenewInAll, bench.CodeOK).Max, 300.0)
}

func TestKeyAndCertificate(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer sesame" {
			refuse(w, http.StatusUnauthorized, "unauthorized")
			return
		}
		careless(w, r)
	}))
	defer server.Close()
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))

	args, trust, key := "saturate --clients 1 --duration 0.1 --url "+server.URL, "ZKLOCK_CA_FILE="+caFile, "ZKLOCK_API_KEY=sesame"
	require.Contains(t, start(t, args, key).exit(t, 1), "certificate")
	require.Contains(t, start(t, args, trust).exit(t, 1), "unauthorized")
	require.Empty(t, start(t, args, trust, key).result(t, 0).Errors)
}

func TestBadFlagsAreNamed(t *testing.T) {
	url := serve(t, careless)
	for args, want := range map[string]string{
		"sprint" + url:                       "saturate",
		"hot --waiters=-1" + url:             "--waiters is -1",
		"bulk --batch 1001" + url:            "--batch is 1001",
		"transfers --names 1" + url:          "takes two accounts",
		"semaphore --work 6s" + url:          "--work is 6s",
		"mission --ttl 2" + url:              "--ttl is 2s",
		"saturate --release-elsewhere" + url: "needs two replicas",
		"saturate --url ftp://127.0.0.1":     "not a replica's URL",
	} {
		require.Contains(t, start(t, args).exit(t, 64), want)
	}
}
