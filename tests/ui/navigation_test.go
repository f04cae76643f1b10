package ui_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
)

func TestFiltersAndPagesAreInTheAddressAndInTheBrowsersHistory(t *testing.T) {
	s, b := begin(t)
	names := s.holdMany("a&b/", 52)
	s.hold("other", "")
	b.open("ui")
	b.click("#next")
	b.want("#rows .name", names[25:50]...)
	b.wantFocus("#list-title")
	b.wantInView("#rows tr")

	// However much is typed, one Back undoes it.
	b.click("#prefix")
	b.press("a&")
	b.wantAddress("ui?prefix=a%26")
	b.press("b/5")
	b.want("#rows .name", names[50:]...)
	b.wantAddress("ui?prefix=a%26b%2F5")
	b.back()
	b.want("#rows .name", names[25:50]...)
	b.wantTrue(`document.getElementById("prefix").value === ""`)
	b.forward()
	b.want("#rows .name", names[50:]...)
	b.wantTrue(`document.getElementById("prefix").value === "a&b/5"`)

	b.back()
	b.want("#rows .name", names[25:50]...)
	b.click("#next")
	b.want("#rows .name", names[50], names[51], "other")
	copied := run(b, chromedp.Location())
	run(b, chromedp.Reload())
	b.click("#previous")
	b.want("#rows .name", names[25:50]...)

	other := newTab(t, s.url)
	run(other, chromedp.Navigate(copied))
	other.want("#rows .name", names[50], names[51], "other")
	other.want("#previous", "First page")
	other.click("#previous")
	other.want("#rows .name", names[:25]...)
}

func TestThePlaceInAListIsKept(t *testing.T) {
	s, b := begin(t)
	names := s.holdMany("job/", 51)
	s.block("a", "deploy-3", "exit status 1") // Its line above the table comes in an answer of its own.
	b.open("ui")
	b.want("#concerns .subject", "a")
	b.click("#next")
	b.want("#rows .name", names[24:49]...)
	const link = "#rows tr:nth-child(20) .name"
	b.aim(link)
	scrolled := eval[float64](b, `scrollY`)
	require.Greater(t, scrolled, 300.0)
	wantPlace := func() {
		t.Helper()
		b.want("#rows .name", names[24:49]...)
		b.want("#concerns .subject", "a")
		b.wantTrue(fmt.Sprintf(`Math.abs(scrollY - %v) < 2`, scrolled))
		b.wantFocus(link)
	}

	b.click(link)
	b.want("#holders .owner", "worker")
	b.wantInView("#lock-name")
	b.back()
	wantPlace()
	b.forward()
	b.click("#back")
	wantPlace()
	run(b, chromedp.Reload())
	wantPlace()

	b.awaitIdle() // Each first answer restores the place, and a script that scrolls does not stop that as a reader does.
	b.do(`scrollTo(0, 100)`)
	b.wantTrue(`history.state.place.scroll === 100`)
	run(b, chromedp.Reload())
	b.wantTrue(`scrollY === 100`)
}

// JavaScript counts U+FEFF as white space, and a replica does not.
func TestOnlyWhiteSpaceIsTrimmedFromAName(t *testing.T) {
	const marked = "\ufeffjob"
	s, b := begin(t)
	s.hold("job", "plain")
	s.hold(marked, "marked")
	b.open("ui?lock=%20%EF%BB%BFjob%C2%A0")
	b.want("#holders .owner", "marked")

	b.click("#back")
	b.click("#prefix")
	b.paste(" " + marked)
	b.want("#rows .name", marked)
	b.click("#open-name")
	b.paste(marked + " ")
	b.press(kb.Enter)
	b.want("#holders .owner", "marked")
}

func TestLeavingClosesTheDialog(t *testing.T) {
	s, b := begin(t)
	s.hold("job", "worker")
	b.open("ui")
	b.click("#rows .name")
	b.click("#holders .end")
	b.giveReason("half a thought")
	b.back()
	b.want("#rows .name", "job")
	b.want("#confirm")

	b.click("#rows .end")
	b.giveReason("half a thought")
	b.open("ui?show=usage")
	b.back()
	b.wantRestored("1")
	b.want("#rows .name", "job")
	b.want("#confirm")
}
