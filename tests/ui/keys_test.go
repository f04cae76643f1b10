package ui_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/keys"
	"example.com/zklock/tests/harness"
)

func TestAKeyIsOfferedOnlyWhatItMayDo(t *testing.T) {
	var ring keyRing
	viewer := ring.add("viewer", keys.Read)
	billing := ring.add("billing", keys.Lock, "billing/")
	wideBilling := ring.add("billing", keys.Lock)
	admin := ring.add("ops", keys.Admin)
	s, b := beginWithKeys(t, &ring)
	s.as(billing, harness.Acquire("billing/own", harness.Claim{TTL: long, Owner: "billing-7"}))
	s.as(wideBilling, harness.Acquire("billing/wide", harness.Claim{TTL: long, Also: []string{"vault"}}))
	failed := s.as(admin, harness.Acquire("billing/migrate", harness.Claim{TTL: long, Owner: "dana", BlockOn: "failure"}))
	s.as(admin, harness.Fail("billing/migrate", failed.Lease.Token))
	switchTo := func(key, who string) {
		t.Helper()
		b.click("#change-key")
		b.enterKey("Use another key", key)
		b.want("#principal", who)
	}

	b.open("ui")
	b.want("#key-title", "This service needs a key")
	b.onEveryScreen("key")
	b.enterKey("This service needs a key", "wrong")
	b.enterKey("That key was not accepted", " "+viewer+" ")
	b.want("#rows :is(.name, .end)", "billing/migrate", "billing/own", "billing/wide", "vault")
	b.click("#rows tr:nth-child(2) .name")
	b.want("#holders :is(.owner, .end, .may-not)", "billing-7", "This key may not end this lease.")

	switchTo(billing, "billing (lock)")
	b.click("#rows tr:nth-child(2) .name")
	b.want("#holders :is(.owner, .end, .may-not)", "billing-7", "Revoke…")
	b.click("#back")
	b.want("#rows :is(.name, .end, .companions:not(:empty))", "billing/migrate", "billing/own", "Revoke…", "billing/wide", "with other names")
	b.onEveryScreen("signed-in")
	b.click("#concerns .subject")
	b.want("#block :is(button, #may-not-clear)", "This key may not clear it.")

	switchTo(admin, "ops (admin)")
	b.click("#concerns .subject")
	b.click("#offer-clear")
	b.want("#confirm .owner", "dana (principal ops)")
	b.proceed("repaired")
	b.want("#timeline :is(.verb, .by)", "Acquired", "ops", "Failed", "ops", "Cleared", "ops")

	// The replica has the last word, since a key's rights can change at any time.
	b.click("#back")
	b.click("#rows .end")
	s.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete {
			r.Header.Set("Authorization", "Bearer "+viewer)
		}
		return false
	})
	b.proceed("hung")
	b.wantPart("#confirm-result", "has the role read")
	b.click("#other-key")
	b.want("#key-title", "Use another key")
}

func TestAKeyIsToldWhatItCannotSee(t *testing.T) {
	var ring keyRing
	viewer := ring.add("viewer", keys.Read, "billing/", "reports/")
	admin := ring.add("ops", keys.Admin)
	s, b := beginWithKeys(t, &ring)
	s.as(admin, harness.Acquire("bills", harness.Claim{TTL: long}))
	b.open("ui")
	b.signIn(viewer)
	b.want("#empty :is(h2, pre)", "No lock that this key can see is held")
	b.want("#coverage", "This key sees only names that begin with “billing/” or “reports/”.")
	b.want("#attention-note", "No lock that this key can see is blocked, and there is room.")
	for filter, answer := range map[string]string{
		"prefix=deploy/":   "This key cannot see names that begin with “deploy/”.",
		"prefix=bills*":    "This key cannot see names that begin with “bills”.",
		"prefix=bill":      "No lock in use that this key can see begins with “bill”.",
		"prefix=billing/x": "No lock in use begins with “billing/x”.",
		"state=blocked":    "No lock that this key can see is blocked.",
	} {
		b.open("ui?" + filter)
		b.want("#no-match", answer)
	}
	b.open("ui?lock=bills")
	b.wantPart("#trouble", "covers only names that begin with")
	b.want("#free")
}

func TestTheWorkingKeyStaysUntilAnotherIsAccepted(t *testing.T) {
	var ring keyRing
	admin := ring.add("ops", keys.Admin)
	s, b := beginWithKeys(t, &ring)
	b.open("ui")
	b.signIn(admin)

	b.click("#change-key")
	b.enterKey("Use another key", "typo")
	b.want("#key-title", "That key was not accepted")
	b.onEveryScreen("other-key")
	b.press(kb.Escape)
	b.wantFocus("#change-key")
	b.press(kb.Enter)
	b.want("#key-title", "Use another key")
	b.paste("half a key")
	b.click("#key-cancel")
	b.want("#key-title")
	b.wantTrue(`!probe.traces().includes("half a key")`)

	s.as(admin, harness.Acquire("job", harness.Claim{TTL: long}))
	b.want("#rows .name", "job")
	require.NotContains(t, eval[string](b, `location.href + JSON.stringify({ ...localStorage }) + document.cookie`), admin, "these would outlive the tab")
}
