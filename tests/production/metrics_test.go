package production_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/tests/harness"
)

func TestMetricsCountRequestsAndNameNoLock(t *testing.T) {
	t.Parallel()
	replica := start(t, harness.NewRoot())
	grant := replica.OK(t, harness.Take("payroll"))
	replica.Send(t, harness.Take("payroll")).Want(t, http.StatusConflict)
	replica.Send(t, harness.Acquire("payroll", harness.Claim{Wait: time.Millisecond})).Want(t, http.StatusConflict)
	replica.OK(t, grant.Renewal())
	replica.OK(t, grant.Release())
	replica.Send(t, grant.Renewal()).Want(t, http.StatusGone)
	replica.Send(t, harness.Get("/payroll")).Want(t, http.StatusNotFound)
	scraped := awaitMetrics(t, replica,
		`zklock_requests_total{operation="acquire",result="ok"} 1`,
		`zklock_requests_total{operation="acquire",result="held"} 1`,
		`zklock_requests_total{operation="acquire_wait",result="held"} 1`,
		`zklock_requests_total{operation="renew",result="not_holder"} 1`,
		`zklock_requests_total{operation="release",result="ok"} 1`,
		`zklock_requests_total{operation="other",result="not_found"} 1`,
		`zklock_request_duration_seconds_count{operation="renew"} 2`,
		`zklock_zookeeper_connected 1`,
		`zklock_zookeeper_behind 0`,
		fmt.Sprintf(`zklock_zookeeper_server_usable{server=%q} 1`, harness.Addrs(cluster)[0]),
	)
	require.NotContains(t, scraped, "payroll")
	require.Regexp(t, `\nzklock_sessions_created_total [1-9]`, scraped)
}

func TestMetricsCountEachEntryOfABulkRenewal(t *testing.T) {
	t.Parallel()
	replica := start(t, harness.NewRoot())
	token := replica.OK(t, harness.Take("a")).Lease.Token
	body := fmt.Sprintf(`{"leases":[{"name":"a","token":%d},{"name":"b","token":1},{"name":"c","token":1}]}`, token)
	replica.OK(t, harness.Request{Method: http.MethodPost, Target: "/locks", Body: body})
	awaitMetrics(t, replica,
		`zklock_requests_total{operation="renew_many",result="ok"} 1`,
		`zklock_requests_total{operation="renew",result="ok"} 1`,
		`zklock_requests_total{operation="renew",result="not_holder"} 2`,
		`zklock_request_duration_seconds_count{operation="renew"} 3`,
	)
}

func TestAlertsAndDocsNameRealMetrics(t *testing.T) {
	t.Parallel()
	file, pair, server := filepath.Join(t.TempDir(), "keys"), filepath.Join(t.TempDir(), "pair"), harness.NewIdentity(t, "server")
	keygen(t, file, "ann", "--prefix", "a")
	write(t, pair, server.Cert+server.Key)
	replica := cluster.Launch(t, harness.ReplicaSpec{Root: harness.NewRoot(), Flags: []string{"--keys", file, "--tls-cert", pair, "--tls-key", pair}})
	awaitTLS(t, "https://"+replica.Addr()+"/readyz", server, harness.Identity{})
	scraped := awaitTLS(t, "https://"+replica.Addr()+"/metrics", server, harness.Identity{})
	for _, path := range []string{"../../deploy/alerts.yml", "../../docs/metrics.md"} {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		names := regexp.MustCompile(`zklock_\w+`).FindAllString(string(text), -1)
		require.NotEmpty(t, names)
		for _, name := range names {
			require.True(t, regexp.MustCompile(`\b`+name+`[ {]`).MatchString(scraped), "%s names %s", path, name)
		}
	}
	for _, match := range regexp.MustCompile(`# TYPE (zklock_\w+)`).FindAllStringSubmatch(scraped, -1) {
		require.Contains(t, harness.Source(t, "docs/metrics.md"), "`"+match[1]+"`")
	}
}

func TestProfilesAreOnlyOnTheirOwnAddress(t *testing.T) {
	t.Parallel()
	port, err := ensemble.FreePort()
	require.NoError(t, err)
	addr := fmt.Sprint("127.0.0.1:", port)
	replica := start(t, harness.NewRoot(), "--pprof-listen", addr)
	status := func(addr, path, host string) int {
		return readStatus(t, dial(t, addr, "GET /debug/pprof/"+path+" HTTP/1.1\r\nHost: "+host+"\r\n\r\n"))
	}
	require.Equal(t, http.StatusOK, status(addr, "heap", "localhost"))
	require.Equal(t, http.StatusForbidden, status(addr, "heap", "rebound.test"))
	require.Equal(t, http.StatusNotFound, status(addr, "cmdline", "localhost"))
	require.Equal(t, http.StatusNotFound, status(replica.Addr(), "heap", "localhost"))
}
