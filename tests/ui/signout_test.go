package ui_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/keys"
	"example.com/zklock/tests/harness"
)

const signedOut = "This service needs a key"

// secret is in the first user's principal, lock, owner and reason.
const secret = "merger"

// beginSignedIn gives a tab that shows one lock, and the keys of two teams.
func beginSignedIn(t *testing.T) (s *site, b *tab, first, second string) {
	t.Helper()
	var ring keyRing
	first = ring.add(secret+"-team", keys.Admin)
	second = ring.add("billing", keys.Lock, "billing/")
	s, b = beginWithKeys(t, &ring)
	s.as(first, harness.Acquire(secret+"/talks", harness.Claim{TTL: long, Owner: secret + "-1", History: true}))
	b.open("ui")
	b.signIn(first)
	b.want("#rows .name", secret+"/talks")
	return s, b, first, second
}

func (b *tab) wantNoTrace(key string) {
	b.t.Helper()
	traces := eval[string](b, `probe.traces()`)
	require.NotContains(b.t, traces, secret)
	require.NotContains(b.t, traces, key)
}

// wantRestored waits until this many pages have come out of the back/forward cache.
func (b *tab) wantRestored(count string) {
	b.t.Helper()
	b.wantTrue(`sessionStorage.restored === "` + count + `"`)
}

func TestBackDoesNotSignInAgain(t *testing.T) {
	s, b, key, _ := beginSignedIn(t)
	b.click("#rows .name")
	b.want("#timeline .owner", secret+"-1")
	b.click(".brand")
	b.want("#rows .name", secret+"/talks")
	b.back()
	b.wantRestored("1")
	b.want("#holders .owner", secret+"-1") // Without a sign-out, the page goes on.
	b.forward()
	b.wantRestored("2")

	b.click("#forget-key")
	b.want("#key-title", signedOut)
	var uses atomic.Int64
	s.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") != "" {
			uses.Add(1)
		}
		return false
	})
	b.back()
	b.wantRestored("3")
	b.want("#key-title", signedOut)
	b.wantNoTrace(key)
	b.back()
	b.want("#key-title", signedOut)
	b.wantNoTrace(key)
	require.Zero(t, uses.Load())
}

func TestTheNextUserFindsNothingOfTheLast(t *testing.T) {
	_, b, first, second := beginSignedIn(t)
	b.click("#open-name")
	b.paste(secret)
	b.click("#prefix")
	b.paste(secret)
	b.wantAddress("ui?prefix=" + secret)
	b.click("#rows .name")
	b.click("#holders .end")
	b.proceed(secret + " is off")
	b.wantPart("#notice", "Revoked "+secret)

	// It is all gone at once, even if the page is slow to load anew.
	b.awaitIdle()
	require.NotContains(t, eval[string](b, `{
		navigation.addEventListener("navigate", (event) => event.navigationType === "reload" && event.preventDefault());
		document.getElementById("forget-key").click();
		probe.traces();
	}`), secret)
	run(b, chromedp.Reload())

	b.signIn(second)
	b.want("#attention-title", "Nothing needs a person")
	b.wantNoTrace(first)
	for range 2 {
		b.back()
		b.want("#empty h2", "No lock that this key can see is held")
		b.wantNoTrace(first)
	}
}

// authorize gives Swagger UI a key.
func (b *tab) authorize(key string) {
	b.t.Helper()
	b.activate(".auth-wrapper .authorize")
	b.activate(".auth-container input")
	b.paste(key)
	b.activate(".auth-btn-wrapper .authorize")
	b.activate(".btn-done")
}

func TestSigningOutReachesOtherTabsAndTheDocs(t *testing.T) {
	s, b, key, _ := beginSignedIn(t)
	other := newTab(t, s.url)
	other.open("ui")
	other.signIn(key)
	other.click(`header a[href="docs"]`)
	other.authorize(key)
	other.tryOut("acquireLock")
	other.wantPart(".live-responses-table .microlight", `"principal": "`+secret)

	other.click(`nav a[href="ui"]`)
	other.click("#forget-key")
	other.want("#key-title", signedOut)
	other.back()
	other.wantRestored("1")
	other.want(".auth-wrapper .authorize.unlocked", "Authorize")
	other.wantNoTrace(key)

	// So does the logout of the docs themselves.
	other.authorize(key)
	other.tryOut("listLocks")
	other.wantPart(".curl-command", key)
	other.activate(".auth-wrapper .authorize")
	other.activate(".auth-btn-wrapper button:first-child")
	other.want(".auth-wrapper .authorize.unlocked", "Authorize")
	other.wantNoTrace(key)

	call(b, page.BringToFront, struct{}{})
	b.want("#key-title", signedOut)
	b.wantNoTrace(key)
}

func TestARevokedKeyTakesItsDataWithIt(t *testing.T) {
	s, b, key, _ := beginSignedIn(t)
	s.revoke(key)
	b.want("#key-title", "That key was not accepted")
	b.wantNoTrace(key)
}

func TestABrowserThatBlocksStorageKeepsAKeyUntilThePageIsLeft(t *testing.T) {
	var ring keyRing
	key := ring.add("ops", keys.Admin)
	_, b := beginWithKeys(t, &ring)
	b.beforeLoad(`for (const method of ["getItem", "setItem", "removeItem"]) Storage.prototype[method] = () => { throw new Error("blocked"); }`)
	b.open("ui?show=usage")
	b.signIn(key)
	b.open("ui")
	b.want("#key-title", signedOut)
	b.back()
	b.wantRestored("1")
	b.want("#key-title", signedOut)
}
