package ui_test

import (
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestARefreshKeepsFocusAndSelection(t *testing.T) {
	s, b := begin(t)
	gone := s.hold("b", "")
	s.hold("c", "chosen")
	b.open("ui")
	b.want("#rows .name", "b", "c")
	require.True(t, eval[bool](b, `{
		const row = document.querySelector("#rows tr:last-child");
		row.querySelector(".end").focus();
		const text = row.querySelector(".owner").firstChild;
		getSelection().setBaseAndExtent(text, 1, text, 5);
		document.activeElement.matches(".end");
	}`))
	s.OK(t, gone.Release())
	s.hold("a", "")
	s.hold("d", "")
	b.want("#rows .name", "a", "c", "d")
	require.Equal(t, "Revoke c from chosen", eval[string](b, `document.activeElement.ariaLabel`))
	require.Equal(t, "hose", eval[string](b, `String(getSelection())`))
}

func TestThePageIsBackTwoSecondsAfterALongOutageAndRestsWhileHidden(t *testing.T) {
	s, b := begin(t)
	s.hold("job", "worker")
	b.manual = true
	b.open("ui")
	b.want("#attention-title", "Nothing needs a person")
	const listing = "/locks?limit=25"

	s.fail("/")
	const refreshes = 23 // in 45 s
	for range refreshes {
		b.advance(2 * time.Second)
		b.awaitIdle()
	}
	b.want("#health", "Connection lost")
	b.want("#attention-note", "Not known now.")
	require.Equal(t, refreshes, b.sent(listing)+b.sent("/access")-2, "one request a refresh")
	s.mend()
	b.advance(2 * time.Second)
	b.want("#health", "Ensemble reachable")
	b.want("#trouble")

	b.awaitIdle()
	b.do(`probe.hide(true)`)
	before := b.sent("GET")
	b.advance(time.Hour)
	require.Equal(t, before, b.sent("GET"))
	s.hang("/")
	b.do(`probe.hide(false)`)
	require.Greater(t, b.sent("GET"), before)
	b.want("#health", "Data is late")
	b.want(".stale #rows .name", "job")
}

func TestAHungReplicaShowsLateDataAndNoOverdueLease(t *testing.T) {
	needChromium(t)
	root := harness.NewRoot()
	s, other := newSite(t, launch(t, root)), launch(t, root)
	b := newTab(t, s.url)
	b.manual = true
	grant := other.OK(t, harness.Acquire("job", harness.Claim{TTL: long, Owner: "worker"}))
	b.open("ui")
	b.want("#attention-title", "Nothing needs a person")

	require.NoError(t, s.Freeze())
	other.OK(t, grant.Renewal())
	b.advance(2 * time.Second)
	b.want("#health", "Ensemble reachable")
	b.advance(4 * time.Second)
	b.want("#health", "Data is late")
	b.wantPart("#trouble", "out of date, from 6s ago")
	b.want(".stale #rows .name", "job")
	b.want("#attention-note", "Not known now.")
	b.shoot("late")

	b.advance(2 * long)
	b.want("#health", "Connection lost")
	b.wantPart("#rows .lease span", "m ")

	require.NoError(t, s.Thaw())
	b.manual = false
	b.want("#health", "Ensemble reachable")
}

func TestNavigatingDoesNotHideAnOutage(t *testing.T) {
	s, b := begin(t)
	b.manual = true
	b.open("ui")
	b.want("#attention-title", "Nothing needs a person")
	b.awaitIdle()
	// A click would wait for the requests that hang.
	changeFilter := func() { b.activate("#only-blocked") }
	wantTrouble := func(light, banner string) {
		t.Helper()
		b.want("#health", light)
		b.wantPart("#trouble", banner)
		b.want("#attention-note", "Not known now.")
	}

	s.hang("/")
	for range 3 {
		b.advance(2 * time.Second)
		changeFilter()
	}
	wantTrouble("Data is late", "not answering")

	b.advance(8 * time.Second)
	wantTrouble("Connection lost", "no answer came")
	changeFilter()
	wantTrouble("Connection lost", "no answer came")

	s.mend()
	changeFilter()
	b.want("#health", "Ensemble reachable")
	b.want("#trouble")
}

func TestTheNextViewInheritsNeitherARefusalNorALongPause(t *testing.T) {
	s, b := begin(t)
	b.manual = true
	b.open("ui?lock=a//b")
	b.wantPart("#trouble", "This cannot be shown")
	s.hang("/")
	b.activate("#back")
	b.want("#trouble")

	s.mend()
	b.activate("#to-usage")
	b.want("#health", "Ensemble reachable")
	b.advance(9 * time.Second)
	s.hang("/")
	b.activate("#usage .back")
	b.want("#trouble")
	b.advance(3500 * time.Millisecond)
	b.want("#health", "Data is late")
}

// The proxy plays a lease that ends a second after it is read, and so before the next refresh.
func TestALeaseThatMayHaveBeenRenewedIsNotCalledOverdue(t *testing.T) {
	s, b := begin(t)
	s.hold("job", "worker")
	page := regexp.MustCompile(`"expires_at":"[^"]*"`).ReplaceAll(s.OK(t, harness.List("", 0, "")).Body, []byte(`"expires_at":"2026-03-01T03:00:01Z"`))
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/locks" && r.URL.Path != "/usage" {
			return false
		}
		w.Header().Set("Date", "Sun, 01 Mar 2026 03:00:00 GMT")
		if r.URL.RawQuery == "limit=25" {
			_, _ = w.Write(page)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
		return true
	})
	b.manual = true
	b.open("ui")
	b.want("#rows .lease span", "1s")
	b.awaitIdle()
	b.advance(1900 * time.Millisecond)
	b.want("#rows .lease span", "0s")
}

func TestDataFromBeforeASleepOrFromAnotherFilterIsNotFresh(t *testing.T) {
	s, b := begin(t)
	s.hold("job", "worker")
	b.manual = true
	b.open("ui")
	b.want("#attention-title", "Nothing needs a person")
	s.hang("/locks")
	b.click("#only-blocked")
	b.want(".stale #rows .name", "job")
	b.advance(8 * time.Second)
	b.want("#health", "Connection lost")
	b.want("#rows .name")

	s.mend()
	b.click("#only-blocked")
	b.want("body:not(.stale) #rows .name", "job")
	b.awaitIdle()
	b.do(`probe.sleep(36e5); probe.advance(250)`)
	b.want("#health", "Data is late")
	b.wantPart("#trouble", "from 1h 00m ago")
}

func TestALostReplicaAndALostEnsembleAreToldApart(t *testing.T) {
	needChromium(t)
	tap := cluster.Wiretap(t)
	s := newSite(t, cluster.Replica(t, harness.NewRoot(), tap.Addrs()...))
	b := newTab(t, s.url)
	s.hold("deploy/production", "ci-run-8841")
	b.open("ui")
	b.want("#rows .name", "deploy/production")

	require.NoError(t, s.Kill())
	b.want("#health", "Connection lost")
	b.wantPart("#trouble", "out of date")
	b.want(".stale #rows .name", "deploy/production")
	b.shoot("lost")

	require.NoError(t, s.Start())
	require.NoError(t, s.WaitReady(harness.Context(t)))
	b.want("#health", "Ensemble reachable")
	b.want("#trouble")

	tap.Close()
	b.want("#health", "Ensemble unreachable")
	b.wantPart("#trouble", "quorum")
}
