package ui_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// activate clicks a control of Swagger UI without aiming, since those move while it draws.
func (b *tab) activate(selector string) {
	b.t.Helper()
	b.wantTrue(fmt.Sprintf(`{
		const control = document.querySelector(%q);
		control.focus();
		control.click();
		true;
	}`, selector))
}

// tryOut sends an operation's example from Swagger UI.
func (b *tab) tryOut(operation string) {
	b.t.Helper()
	for _, control := range []string{".opblock-summary-control", ".try-out__btn", ".execute"} {
		b.activate("#operations-locks-" + operation + " " + control)
	}
}

func TestTryItOutTakesALock(t *testing.T) {
	s, b := begin(t)
	b.open("docs/")
	b.wantPart(".opblock-summary", "Acquire a lock")
	rival := s.hold("account-42", "rival")
	b.tryOut("acquireLock")
	const status = ".live-responses-table tbody .response-col_status"
	b.wantPart(status, "409")
	b.want(".request-url pre", s.url+"locks/account-42")
	require.NotContains(t, eval[string](b, `document.querySelector(".curl-command").textContent`), "Idempotency-Key", "readers would share one lock")

	s.OK(t, rival.Release())
	b.activate(".execute")
	b.wantPart(status, "200")
	b.wantPart(".live-responses-table .microlight", `"owner": "billing-7"`)
	b.wantPart(".live-responses-table .microlight", `"ttl_seconds": 300`) // time enough to renew it by hand

	b.do(`document.querySelector(".live-responses-table").scrollIntoView()`)
	b.onEveryScreen("docs")
}

// This also shows that a tab notices the faults whose absence every test asserts.
func TestThePolicyBlocksInlineScriptsAndOtherOrigins(t *testing.T) {
	s, b := begin(t)
	b.open("docs")
	require.False(t, eval[bool](b, fmt.Sprintf(`
		document.body.append(Object.assign(document.createElement("script"), { text: "globalThis.ran = true" }));
		fetch("http://%s/healthz").catch(() => {});
		"ran" in globalThis`, s.Addr())))
	var faults []string
	harness.Eventually(t, func() error {
		faults = append(faults, b.takeFaults()...)
		for _, want := range []string{"CSP: script-src", "CSP: connect-src"} {
			if !slices.ContainsFunc(faults, func(fault string) bool { return strings.Contains(fault, want) }) {
				return fmt.Errorf("no %q among %q", want, faults)
			}
		}
		return nil
	})
	b.open("ui") // any late report of those two comes before this load ends
	b.takeFaults()
}
