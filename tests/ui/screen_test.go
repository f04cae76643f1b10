package ui_test

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

const (
	phoneWidth   = 320
	desktopWidth = 1200
)

func (b *tab) preferScheme(scheme string) {
	b.t.Helper()
	call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
}

// usePhone gives the tab a small touch screen, in dark mode.
func (b *tab) usePhone() {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(phoneWidth, 640, chromedp.EmulateMobile, chromedp.EmulateTouch))
	b.preferScheme("dark")
	b.touch = true
}

func (b *tab) useDesktop() {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(desktopWidth, 640))
	b.preferScheme("light")
	b.touch = false
}

// shoot saves a screenshot if ZKLOCK_TEST_SCREENSHOTS names a directory.
func (b *tab) shoot(name string) {
	b.t.Helper()
	if dir := os.Getenv("ZKLOCK_TEST_SCREENSHOTS"); dir != "" {
		b.do(`for (const animation of document.getAnimations()) animation.cancel()`)
		require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), run(b, chromedp.CaptureScreenshot()), 0o644))
	}
}

// wantReadable requires that the page needs no sideways scrolling, and squeezes no text.
func (b *tab) wantReadable(name string) {
	b.t.Helper()
	width := desktopWidth
	if b.touch {
		width = phoneWidth
	}
	b.shoot(fmt.Sprint(name, "-", width))
	require.Empty(b.t, eval[[]string](b, fmt.Sprintf(`probe.layoutFaults(%d)`, width)), "%s at %d px", name, width)
}

// onEveryScreen is wantReadable on a phone and on a desktop, where it leaves the tab.
func (b *tab) onEveryScreen(name string) {
	b.t.Helper()
	b.usePhone()
	b.wantReadable(name)
	b.useDesktop()
	b.wantReadable(name)
}
