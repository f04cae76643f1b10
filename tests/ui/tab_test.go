package ui_test

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

var (
	//go:embed testdata/probe.js
	probeScript string
	//go:embed testdata/clock.js
	clockScript string
)

// tab is a browser tab. Its test fails if a page throws, violates its
// Content-Security-Policy or asks for anything outside the site.
type tab struct {
	t    *testing.T
	ctx  context.Context
	base string

	touch  bool
	manual bool // Only advance ends the page's pauses. Otherwise a test that waits ends them all.

	mu     sync.Mutex
	faults []string
}

// newTab opens a tab whose clock stands still.
func newTab(t *testing.T, base string) *tab {
	t.Helper()
	b := newRealTimeTab(t, base)
	b.beforeLoad(clockScript)
	return b
}

func newRealTimeTab(t *testing.T, base string) *tab {
	t.Helper()
	b := &tab{t: t, base: base}
	ctx, cancel := chromedp.NewContext(browser, chromedp.WithNewWindow(false), chromedp.WithListener(b.observe))
	b.ctx = ctx
	t.Cleanup(func() {
		cancel()
		require.Empty(t, b.takeFaults())
	})
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(1200, 640)))
	call(b, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	b.beforeLoad(probeScript)
	return b
}

func (b *tab) observe(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; !strings.HasPrefix(url, b.base) && !strings.HasPrefix(url, "data:") {
			b.faults = append(b.faults, "request to "+url)
		}
	case *runtime.EventExceptionThrown:
		fault := e.ExceptionDetails.Text
		if thrown := e.ExceptionDetails.Exception; thrown != nil {
			fault += " " + thrown.Description
		}
		b.faults = append(b.faults, fault)
	case *log.EventEntryAdded:
		if e.Entry.Source == "security" {
			b.faults = append(b.faults, e.Entry.Text)
		}
	}
}

func (b *tab) takeFaults() (faults []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	faults, b.faults = b.faults, nil
	return faults
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return result
}

func call[P, R any](b *tab, command cdp.Command[P, R], params P) {
	b.t.Helper()
	run(b, func(ctx context.Context, t *chromedp.Target) (R, error) { return cdp.Call(ctx, t, command, params) })
}

func eval[T any](b *tab, script string) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](script))
}

// try is eval for a page that may be loading.
func try[T any](b *tab, script string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](script))
}

func (b *tab) do(script string) {
	b.t.Helper()
	eval[bool](b, "{"+script+"}; true")
}

// advance moves the page's clock on, and runs the timers that are then due.
func (b *tab) advance(d time.Duration) {
	b.t.Helper()
	b.do(fmt.Sprintf(`probe.advance(%d)`, d.Milliseconds()))
}

func (b *tab) beforeLoad(script string) {
	b.t.Helper()
	call(b, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
}

func (b *tab) open(path string) {
	b.t.Helper()
	run(b, chromedp.Navigate(b.base+path))
}

// await repeats a check until it passes.
func (b *tab) await(check func() error) {
	b.t.Helper()
	harness.Eventually(b.t, func() error {
		err := check()
		if err != nil && !b.manual {
			_, _ = try[any](b, `probe.busy === 0 && probe.hurry()`) // The next check notices a page that is broken.
			// An answer often comes sooner than the next check would.
			err = check()
		}
		return err
	})
}

func (b *tab) holds(condition string) error {
	ok, err := try[bool](b, condition)
	if err == nil && !ok {
		err = fmt.Errorf("%s is false", condition)
	}
	return err
}

func (b *tab) wantTrue(condition string) {
	b.t.Helper()
	b.await(func() error { return b.holds(condition) })
}

// awaitIdle waits until the page has drawn the answers to all its requests.
func (b *tab) awaitIdle() {
	b.t.Helper()
	harness.Eventually(b.t, func() error { return b.holds(`probe.busy === 0`) })
}

func (b *tab) wantFocus(selector string) {
	b.t.Helper()
	b.wantTrue(fmt.Sprintf(`document.activeElement.matches(%q)`, selector))
}

func (b *tab) wantAddress(path string) {
	b.t.Helper()
	b.wantTrue(fmt.Sprintf(`location.href === %q`, b.base+path))
}

// wantInView waits until all of an element is in the window.
func (b *tab) wantInView(selector string) {
	b.t.Helper()
	b.wantTrue(fmt.Sprintf(`{
		const box = document.querySelector(%q).getBoundingClientRect();
		box.height > 0 && box.top >= 0 && box.bottom <= innerHeight;
	}`, selector))
}

// sent counts the page's requests whose method and address contain the text.
func (b *tab) sent(text string) int {
	b.t.Helper()
	return eval[int](b, fmt.Sprintf(`probe.requests.filter((request) => request.includes(%q)).length`, text))
}

// texts returns the text of each visible match.
func (b *tab) texts(selector string) ([]string, error) {
	return try[[]string](b, fmt.Sprintf(
		`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => e.textContent)`, selector))
}

// want waits until the visible matches have exactly these texts.
func (b *tab) want(selector string, texts ...string) {
	b.t.Helper()
	b.await(func() error {
		shown, err := b.texts(selector)
		if got, want := fmt.Sprintf("%q", shown), fmt.Sprintf("%q", texts); err == nil && got != want {
			return fmt.Errorf("%s shows %s, not %s", selector, got, want)
		}
		return err
	})
}

// wantPart waits until a visible match contains the text.
func (b *tab) wantPart(selector, part string) {
	b.t.Helper()
	b.await(func() error {
		shown, err := b.texts(selector)
		if got := strings.Join(shown, "\n"); err == nil && !strings.Contains(got, part) {
			return fmt.Errorf("%s shows %q, without %q", selector, got, part)
		}
		return err
	})
}
