package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
	"golang.org/x/text/width"

	"example.com/zklock/client"
	"example.com/zklock/internal/clock"
)

const (
	// quietWait is how long a wait lasts before it is worth a line on the terminal.
	quietWait = 300 * time.Millisecond
	eraseLine = "\r\x1b[K"
)

// showWait keeps a line on the terminal that says whom we are waiting for. Of
// several names, it shows the first that is held.
func (f *lockFlags) showWait(ctx context.Context, app *App, c *client.Client, name string) (erase func()) {
	if f.Wait == 0 || !isTerminal(app.Stderr) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	names := append([]string{name}, f.Also...)
	var (
		watchers sync.WaitGroup
		mu       sync.Mutex
		lines    = make([]string, len(names))
		shown    bool
	)
	for i, name := range names {
		watchers.Go(func() {
			followHolders(ctx, c, name, len(names) > 1, func(line string) {
				mu.Lock()
				defer mu.Unlock()
				lines[i] = line
				if first := cmp.Or(lines...); first != "" {
					shown = true
					fmt.Fprint(app.Stderr, eraseLine, fitLine(app.Stderr.(*os.File), "zklock: "+first))
				}
			})
		})
	}
	return func() {
		cancel()
		watchers.Wait()
		if shown {
			fmt.Fprint(app.Stderr, eraseLine)
		}
	}
}

// followHolders reports a line for each state of a lock, and an empty one while it is free.
func followHolders(ctx context.Context, c *client.Client, name string, sayName bool, report func(line string)) {
	where := "the queue"
	if sayName {
		where = fmt.Sprintf("the queue of %q", name)
	}
	for clock.Sleep(ctx, quietWait) == nil {
		for state, err := range c.Watch(ctx, name) {
			switch {
			case errors.Is(err, client.ErrUnavailable):
				report("still trying; " + printable(err.Error()))
			case err != nil:
				return
			case state.Held():
				report(fmt.Sprintf("waiting for %s; %d in %s", describeHolders(state.Holders, state.HolderCount), state.WaiterCount, where))
			default:
				report("")
			}
		}
	}
}

// fitLine cuts a line that would wrap, since only its last row could be erased.
func fitLine(terminal *os.File, line string) string {
	columns, _, err := term.GetSize(int(terminal.Fd()))
	if err != nil || columns == 0 {
		columns = 80
	}
	for i, r := range line {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns--
		}
		if columns--; columns <= 0 {
			return line[:i]
		}
	}
	return line
}
