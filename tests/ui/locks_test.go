package ui_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func tokenOf(grant harness.Answer) string { return strconv.FormatInt(grant.Lease.Token, 10) }

func TestALockAppearsAndExpires(t *testing.T) {
	s, b := begin(t)
	b.open("")
	require.Equal(t, s.url+"ui", run(b, chromedp.Location()))
	b.wantPart("#curl", "curl -X PUT '"+s.url+"locks/my-first-lock'")
	b.want("#health", "Ensemble reachable")
	b.shoot("empty")

	// Renewals keep the short lease alive until the page has shown it.
	claim := harness.Acquire("report", harness.Claim{TTL: 2 * time.Second, Owner: "cron-1", Key: harness.NewKey()})
	b.await(func() error {
		want := "report cron-1 exclusive " + tokenOf(s.Settle(t, claim).Want(t, http.StatusOK))
		shown, err := b.texts("#rows :is(.name, .owner, .mode, .token)")
		if got := strings.Join(shown, " "); err == nil && got != want {
			return fmt.Errorf("the row is %q, not %q", got, want)
		}
		return err
	})
	b.want("#empty h2", "No locks are held")
	b.want("#rows .name")
}

func TestReleaseEndsOnlyTheTokenShown(t *testing.T) {
	s, b := begin(t)
	first := s.hold("job", "first")
	b.open("ui")
	b.click("#rows .end")
	b.want("#confirm dd", "job", "first", tokenOf(first))
	b.click("#way-release")
	b.wantPart("#release-help", "process keeps running")

	s.OK(t, first.Release())
	second := s.hold("job", "second")
	b.want("#rows .owner", "second")
	b.want("#confirm dd", "job", "first", tokenOf(first))
	b.proceed("hung")
	b.wantPart("#confirm-result", "no longer holds this lock")
	b.shoot("gone")
	s.WantHeld(t, second.Lease)
}

func TestOddTextStaysText(t *testing.T) {
	s, b := begin(t)
	const markup = `<img src=x onerror="alert(1)"><b>&amp;</b> "token":9007199254740993\`
	for _, name := range []string{"a/b%2Fc?d=1&e#f +é", "%2e%2e/..x/...", "<i>x</i>"} {
		s.OK(t, harness.Acquire(name, harness.Claim{TTL: long, Owner: markup, Metadata: map[string]string{markup: markup, "__proto__": "x"}}))
		b.open("ui")
		b.want("#rows :is(.name, .owner)", name, markup)
		b.click("#rows .name")
		b.want("#lock-name", name)
		run(b, chromedp.Reload())
		b.want(".metadata > *", markup, markup, "__proto__", "x")
		b.click("#holders .end")
		b.want("#confirm :is(.name, .owner)", name, markup)
		require.Zero(t, eval[int](b, `document.querySelectorAll(":is(main, dialog) :is(img, b, i)").length`))
		b.forceRelease("hung")
		b.want("#free", "Nobody holds this lock.")
		s.WantFree(t, name)
	}
}

// An ensemble needs two million elections to reach such a token, so the proxy plays it.
func TestALongTokenIsNotRounded(t *testing.T) {
	s, b := begin(t)
	const token = "9223372036854775805"
	grant := s.hold("old", "x")
	page := strings.Replace(string(s.OK(t, harness.List("", 0, "")).Body), `"token":`+tokenOf(grant), `"token":`+token, 1)
	released := make(chan string, 1)
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete {
			released <- r.URL.RawQuery
		} else if r.URL.Path == "/locks" && !r.URL.Query().Has("state") {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write([]byte(page))
			return true
		}
		return false
	})
	b.open("ui")
	b.want("#rows .token", token)
	b.click("#rows .end")
	b.forceRelease("hung")
	b.wantPart("#confirm-result", token+" no longer holds")
	require.Equal(t, "token="+token+"&end=forced&reason=hung", <-released)

	b.open("docs")
	b.tryOut("listLocks")
	b.wantPart(".live-responses-table .microlight", token)
}

func TestLeaseBarsIgnoreTheBrowsersClock(t *testing.T) {
	s, b := begin(t)
	b.beforeLoad(`{
		const right = Date.now;
		const wrong = () => right() + 864e5;
		globalThis.Date = class extends Date {
			constructor(...given) { super(...(given.length ? given : [wrong()])); }
			static now = wrong;
		};
	}`)
	grant := s.hold("job", "x")
	b.open("ui")
	b.want("#rows .name", "job")
	left := eval[float64](b, `document.querySelector("#rows progress").value`)
	require.GreaterOrEqual(t, left, (long - time.Since(grant.Sent) - harness.Patience).Seconds())
	b.awaitIdle()
	left = eval[float64](b, `probe.advance(250), document.querySelector("#rows progress").value`)
	require.InDelta(t, left-1, eval[float64](b, `probe.advance(1000), document.querySelector("#rows progress").value`), 0.01)
}

func TestAFilterIsReadAsZklockListReadsIt(t *testing.T) {
	s, b := begin(t)
	s.holdMany("deploy/a/", 60) // A pattern's matches are beyond the replica's first pages.
	for _, name := range []string{"deploy/web/eu", "deploy/web/eu2", "deploy/é/eu", "why?/not", strings.Repeat("w", 200)} {
		s.hold(name, "")
	}
	b.open("ui")
	for _, step := range []struct {
		filter string
		names  []string
	}{
		{" deploy/web/ ", []string{"deploy/web/eu", "deploy/web/eu2"}},
		{"deploy/*/eu", []string{"deploy/web/eu", "deploy/é/eu"}},
		{"deploy/w*", []string{"deploy/web/eu", "deploy/web/eu2"}},
		{"deploy/?/eu", []string{"deploy/é/eu"}},
		{"why?/", []string{"why?/not"}},
		{"*e\u0301*", []string{"deploy/é/eu"}},
		{"deploy/.*", nil},
		{"*2", []string{"deploy/a/02", "deploy/a/12", "deploy/a/22", "deploy/a/32", "deploy/a/42", "deploy/a/52", "deploy/web/eu2"}},
		{strings.Repeat("*w", 40) + "x", nil},
	} {
		b.do(`document.getElementById("prefix").focus(); document.getElementById("prefix").select()`)
		b.paste(step.filter)
		b.want("#rows .name", step.names...)
	}
	b.wantPart("#no-match", "No lock in use matches")

	b.open("ui?prefix=+zz+")
	b.want("#no-match", "No lock in use begins with “zz”.")
	b.open("ui?cursor=nonsense")
	b.wantPart("#trouble", "did not come from this service")
}

func TestQueuesAndSharedHoldersOnAnyScreen(t *testing.T) {
	s, b := begin(t)
	for _, reader := range []string{"search-1", "search-2", "search-3"} {
		s.OK(t, harness.Acquire("catalog/index", harness.Claim{TTL: long, Owner: reader, Mode: "shared"}))
	}
	s.OK(t, harness.Acquire("deploy/production", harness.Claim{TTL: long, Owner: "ci-run-8841",
		Metadata: map[string]string{"commit": "9f2c41e", "service": "checkout"}}))
	s.queue("deploy/production", "ci-run-8842", 1)
	s.queue("deploy/production", "ci-run-8845", 2)
	s.hold(strings.Repeat("long", 60), strings.Repeat("owner", 50))

	b.open("ui")
	b.want("#rows .waiting", "0", "2", "0")
	b.want("#rows .first", "", "next: ci-run-8842", "")
	b.want("#rows .others", "+2 more", "", "")
	b.want("#rows .end", "Revoke…", "Revoke…") // A row with several holders has no one token to release.
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"dark", "light"} {
		b.preferScheme(scheme)
		backgrounds[eval[string](b, `getComputedStyle(document.body).backgroundColor`)] = true
	}
	require.Len(t, backgrounds, 2)

	b.click("#rows tr:nth-child(2) .name")
	b.want("#queue .owner", "ci-run-8842", "ci-run-8845")
	b.want(".metadata > *", "commit", "9f2c41e", "service", "checkout")
	b.click("#holders .end")
	b.shoot("confirm")
	b.forceRelease("hung")
	b.want("#holders .owner", "ci-run-8842")
	b.want("#queue .owner", "ci-run-8845")

	b.onEveryScreen("detail")
	b.click("#back")
	b.want("#rows .waiting", "0", "1", "0")
	b.onEveryScreen("list")
}
