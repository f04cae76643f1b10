//go:build clients && unix

package conformance

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// command is a line to an adapter, and event is a line from one. The package
// comment explains them.
type command struct {
	Do           string  `json:"do"`
	Name         string  `json:"name,omitempty"`
	Owner        string  `json:"owner,omitempty"`
	TTLSeconds   float64 `json:"ttl_seconds"`
	WaitSeconds  float64 `json:"wait_seconds"`
	BlockSeconds float64 `json:"block_seconds"`
	Count        int     `json:"count,omitempty"`
	URL          string  `json:"url,omitempty"`
	History      bool    `json:"history,omitempty"`
	BlockOn      string  `json:"block_on,omitempty"`
	Token        int64   `json:"token,string,omitempty"`
	End          string  `json:"end,omitempty"`
	Reason       string  `json:"reason,omitempty"`
	Limit        int     `json:"limit,omitempty"`
	Cursor       string  `json:"cursor,omitempty"`
	At           string  `json:"at,omitempty"`
	Blocked      bool    `json:"blocked,omitempty"`

	Priority       int       `json:"priority,omitempty"`
	Or             []string  `json:"or,omitempty"`
	Also           []string  `json:"also,omitempty"`
	Shared         bool      `json:"shared,omitempty"`
	MaxHolders     int       `json:"max_holders,omitempty"`
	KeepSeconds    float64   `json:"keep_seconds,omitempty"`
	MaxHoldSeconds float64   `json:"max_hold_seconds,omitempty"`
	Seconds        float64   `json:"seconds"`
	Leases         []leaseID `json:"leases,omitempty"`
}

type leaseID struct {
	Name  string `json:"name"`
	Token int64  `json:"token,string"`
}

type event struct {
	Event      string   `json:"event"`
	Name       string   `json:"name"`
	Token      int64    `json:"token,string"`
	Lost       bool     `json:"lost"`
	Accepted   bool     `json:"accepted"`
	Outcome    string   `json:"outcome"`
	Detail     string   `json:"detail"`
	Holders    []holder `json:"holders"`
	Previous   hold     `json:"previous"`
	BlockedBy  hold     `json:"blocked_by"`
	Holds      []hold   `json:"holds"`
	NextCursor string   `json:"next_cursor"`
	Locks      []listed `json:"locks"`
	MaxBytes   int64    `json:"max_bytes"`
	Slot       int      `json:"slot"`
	State      string   `json:"state"`
	Waiters    []string `json:"waiters"`
	Names      []string `json:"names"`
	Outcomes   []string `json:"outcomes"`
}

type hold struct {
	Token       int64  `json:"token,string"`
	Owner       string `json:"owner"`
	End         string `json:"end"`
	EndReason   string `json:"end_reason"`
	ClearReason string `json:"clear_reason"`
}

type listed struct {
	Name      string `json:"name"`
	BlockedBy hold   `json:"blocked_by"`
	Finished  bool   `json:"finished"`
}

type holder struct {
	Owner string `json:"owner"`
	Token int64  `json:"token,string"`
}

// starting lets only two adapters load at a time, so that dozens of
// interpreters do not starve the clients that are already holding leases.
var starting = make(chan struct{}, 2)

// adapter is a running adapter process.
type adapter struct {
	process    *os.Process
	input      io.Writer
	events     chan event                // all but "stop" and "answered"; closed when the output ends
	answers    chan event                // "answered", which may cross the others; closed likewise
	toldToStop atomic.Pointer[time.Time] // when the latest work got its first "stop"
}

// startAdapter returns once the adapter is ready. Its client knows the replicas
// only through the proxies.
func startAdapter(t *testing.T, p program, proxies ...*proxy) *adapter {
	t.Helper()
	var urls []string
	for _, proxy := range proxies {
		urls = append(urls, proxy.server.URL)
	}
	return launch(t, p, "ZKLOCK_URL="+strings.Join(urls, ","), "no_proxy=127.0.0.1")
}

// startDouble gives the adapter a setting that no client accepts, since a double must ignore them all.
func startDouble(t *testing.T, p program) *adapter {
	t.Helper()
	return launch(t, p, "ZKLOCK_DOUBLE=1", "ZKLOCK_WAIT_SLICE=not a time")
}

func launch(t *testing.T, p program, env ...string) *adapter {
	t.Helper()
	require.FileExists(t, p.needs, "run %q first", p.madeBy)
	starting <- struct{}{}
	defer func() { <-starting }()

	cmd := exec.Command(p.command[0], p.command[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ZKLOCK_") })
	cmd.Env = append(cmd.Env, env...)
	// If the tests are killed, the kernel hangs up on a frozen group that has lost its parent.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Stderr = t.Output()
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())

	a := &adapter{process: cmd.Process, input: input, events: make(chan event, 16), answers: make(chan event, 16)}
	go a.listen(output)
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // The error only says that it was killed.
	})
	_, err = a.await("ready")
	require.NoError(t, err)
	return a
}

func (a *adapter) listen(output io.Reader) {
	defer close(a.events)
	defer close(a.answers)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		var e event
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
			e = event{Event: "a line that is not an event", Detail: lines.Text()}
		}
		switch e.Event {
		case "stop":
			a.toldToStop.CompareAndSwap(nil, new(time.Now()))
		case "answered":
			a.answers <- e
		case "holding":
			a.toldToStop.Store(nil)
			a.events <- e
		default:
			a.events <- e
		}
	}
}

func (a *adapter) send(c command) error { return json.NewEncoder(a.input).Encode(c) }

// await returns the next event, and an error if it is of another kind.
func (a *adapter) await(kind string) (event, error) {
	events := a.events
	if kind == "answered" {
		events = a.answers
	}
	select {
	case e, open := <-events:
		switch {
		case !open:
			return e, fmt.Errorf("waiting for %q, but the adapter has exited", kind)
		case e.Event != kind:
			return e, fmt.Errorf("waiting for %q, but got %q with the outcome %q: %s", kind, e.Event, e.Outcome, e.Detail)
		}
		return e, nil
	case <-time.After(harness.Patience):
		return event{}, fmt.Errorf("waiting for %q, but nothing came", kind)
	}
}

// ask sends a command, and awaits the event that answers it.
func (a *adapter) ask(c command, kind string) (event, error) {
	if err := a.send(c); err != nil {
		return event{}, err
	}
	return a.await(kind)
}

func (a *adapter) freeze() error { return a.process.Signal(syscall.SIGSTOP) }
func (a *adapter) thaw() error   { return a.process.Signal(syscall.SIGCONT) }
