package cli

import (
	"bytes"
	"io"
	"time"
)

const (
	// maxNotices is how many lines may wait for a stream that nobody reads.
	maxNotices = 64
	// flushTimeout is how long those lines may delay the exit.
	flushTimeout = 3 * time.Second
)

// notices is the standard error of zklock run. Writing to it never blocks or
// fails, so that a full pipe or a paused terminal cannot delay the end of a job.
// It is for one goroutine. A logqueue.Queue would not do, since it reports lost lines
// in JSON, on a stream that the command shares.
type notices struct {
	lines   chan []byte
	written chan struct{}
	pending int
}

func newNotices(out io.Writer) *notices {
	n := &notices{lines: make(chan []byte, maxNotices), written: make(chan struct{}, maxNotices)}
	go func() {
		for line := range n.lines {
			_, _ = out.Write(line) // There is nowhere to report a failure.
			n.written <- struct{}{}
		}
	}()
	return n
}

func (n *notices) Write(line []byte) (int, error) {
	for ; len(n.written) > 0; n.pending-- {
		<-n.written
	}
	if n.pending < maxNotices {
		n.pending++
		n.lines <- bytes.Clone(line)
	}
	return len(line), nil
}

func (n *notices) say(format string, args ...any) { (&App{Stderr: n}).warn(format, args...) }

// flush waits a while for the lines to be written.
func (n *notices) flush() {
	for giveUp := time.After(flushTimeout); n.pending > 0; n.pending-- {
		select {
		case <-n.written:
		case <-giveUp:
			return
		}
	}
}
