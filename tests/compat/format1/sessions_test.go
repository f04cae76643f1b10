package format1_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestASessionsPasswordIsNeverShown(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	grant := leftByFormat1(t, cluster, root, harness.Claim{TTL: harness.Long, Key: harness.NewKey()})
	current := cluster.Launch(t, harness.ReplicaSpec{Root: root, Flags: []string{"--log-level", "debug"}})
	harness.Must(t, current.WaitReady(harness.Context(t)))
	var stored struct{ Password []byte }
	require.NoError(t, json.Unmarshal(cluster.Tree(t).Holders(t, root)[0].Data, &stored))
	require.Len(t, stored.Password, 16)

	var shown string
	for _, request := range []harness.Request{
		grant.Request, grant.Renewal(), harness.Acquire("x", harness.Claim{}),
		harness.Inspect("x"), harness.List("", 0, ""), grant.Release(), grant.Renewal(),
	} {
		answer := current.Send(t, request)
		shown += fmt.Sprint(answer.Header) + string(answer.Body)
	}
	log, err := current.Log()
	require.NoError(t, err)
	decimal := strings.Trim(fmt.Sprintf("%d", stored.Password), "[]")
	for _, secret := range []string{
		string(stored.Password), hex.EncodeToString(stored.Password), decimal, strings.ReplaceAll(decimal, " ", ","),
		base64.RawStdEncoding.EncodeToString(stored.Password), base64.RawURLEncoding.EncodeToString(stored.Password),
	} {
		require.NotContains(t, shown+log, secret)
	}
}

// A follower pairs a commit with a waiting request by session and xid alone. If
// two connections of one session counted their xids alike, the second would be
// handed the outcome of the first's write.
func TestAWriteIsNeverAnsweredWithAnothersOutcome(t *testing.T) {
	own := cluster.Another(t, harness.EnsembleSpec{Servers: 3, Partitionable: true, Settings: map[string]string{"syncLimit": "20"}})
	leader, followers := own.Roles(t)
	root, tap := harness.NewRoot(), own.Wiretap(t)
	grant := leftByFormat1(t, own, root, harness.Claim{TTL: harness.Long})
	direct, tapped := own.Replica(t, root, own.Servers()[leader].Addr()), own.Replica(t, root, tap.Addrs()[followers[0]])
	trap := tap.HoldRequest(harness.Does(harness.OpSetData, "/h-"))
	late := tapped.Dispatch(t, grant.Renewal())
	harness.Must(t, trap.Wait(harness.Context(t)))

	harness.Must(t, own.Lag(followers[0]))
	direct.OK(t, grant.Renewal())
	direct.OK(t, grant.Release())
	backlog := harness.BacklogOf(t, own.Servers()[followers[0]])
	trap.Pass()
	backlog.AwaitGrowth(t, late)
	harness.Must(t, own.Heal())
	late.Await(t).Want(t, http.StatusGone, http.StatusServiceUnavailable)
}
