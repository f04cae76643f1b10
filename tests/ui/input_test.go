package ui_test

import (
	"fmt"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// point is x and y in the window.
type point [2]float64

// aim waits until a click can reach the element.
func (b *tab) aim(selector string) (at point) {
	b.t.Helper()
	b.await(func() (err error) {
		at, err = try[point](b, fmt.Sprintf(`probe.aim(%q)`, selector))
		return err
	})
	return at
}

// click uses a finger on a phone, and else the mouse.
func (b *tab) click(selector string) {
	b.t.Helper()
	at := b.aim(selector)
	if b.touch {
		b.tapAt(at)
		return
	}
	for _, event := range []input.DispatchMouseEventParams{{Type: "mousePressed"}, {Type: "mouseReleased"}} {
		event.X, event.Y = at[0], at[1]
		event.Button = "left"
		event.ClickCount = 1
		call(b, input.DispatchMouseEvent, event)
	}
}

// tapAt returns once the tap has become a click, wherever that landed.
func (b *tab) tapAt(at point) {
	b.t.Helper()
	clicked := fmt.Sprint("probe.clicks > ", eval[int](b, `probe.clicks`))
	// The times are given, so that a slow machine cannot turn the tap into a long press.
	now := input.TimeSinceEpoch(eval[float64](b, `(performance.timeOrigin + new Event("").timeStamp) / 1000`))
	touch := []*input.TouchPoint{{X: at[0], Y: at[1]}}
	call(b, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchStart", TouchPoints: touch, Timestamp: now})
	call(b, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}, Timestamp: now})
	harness.Eventually(b.t, func() error { return b.holds(clicked) })
}

// press types into whatever has the focus.
func (b *tab) press(keys string) {
	b.t.Helper()
	run(b, chromedp.KeyEvent(keys))
}

func (b *tab) paste(text string) {
	b.t.Helper()
	call(b, input.InsertText, input.InsertTextParams{Text: text})
}

// tabTo presses Tab until the element has the focus, which must then be marked.
func (b *tab) tabTo(selector string) {
	b.t.Helper()
	const mostStops = 40
	for range mostStops {
		b.press(kb.Tab)
		if eval[bool](b, fmt.Sprintf(`document.activeElement.matches(%q)`, selector)) {
			require.Equal(b.t, "solid", eval[string](b, `getComputedStyle(document.activeElement).outlineStyle`))
			return
		}
	}
	b.t.Fatalf("Tab does not reach %s", selector)
}

func (b *tab) giveReason(reason string) {
	b.t.Helper()
	b.click("#reason")
	b.paste(reason)
}

// proceed completes the open dialog in the way that it offers first.
func (b *tab) proceed(reason string) {
	b.t.Helper()
	b.giveReason(reason)
	b.click("#proceed")
}

func (b *tab) forceRelease(reason string) {
	b.t.Helper()
	b.click("#way-release")
	b.proceed(reason)
}

// enterKey fills in the form, which must have this title and the focus.
func (b *tab) enterKey(title, key string) {
	b.t.Helper()
	b.want("#key-title", title)
	b.wantFocus("#key")
	b.paste(key)
	b.press(kb.Enter)
}

func (b *tab) signIn(key string) {
	b.t.Helper()
	b.enterKey("This service needs a key", key)
	b.wantPart("#principal", "(")
}

// back and forward return once the tab is at another entry of its history.
func (b *tab) back()    { b.t.Helper(); b.traverse(-1) }
func (b *tab) forward() { b.t.Helper(); b.traverse(1) }

func (b *tab) traverse(steps int) {
	b.t.Helper()
	b.awaitIdle()
	arrived := fmt.Sprintf(`navigation.currentEntry.index === %d && document.readyState === "complete"`,
		eval[int](b, `navigation.currentEntry.index`)+steps)
	_, _ = try[any](b, fmt.Sprintf(`history.go(%d)`, steps)) // The document may be gone before it answers.
	b.wantTrue(arrived)
}
