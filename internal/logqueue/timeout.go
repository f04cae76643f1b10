package logqueue

import (
	"bytes"
	"io"
	"os"
	"time"
)

// TimeoutWriter gives up on a write that takes longer than Timeout. It is for a
// process's last messages, which must not keep it alive if nobody reads them. A write
// that timed out leaves a goroutine behind, and may still happen later.
type TimeoutWriter struct {
	Out     io.Writer
	Timeout time.Duration
}

func (w TimeoutWriter) Write(text []byte) (int, error) {
	text, done := bytes.Clone(text), make(chan error, 1)
	go func() {
		_, err := w.Out.Write(text)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return 0, err
		}
		return len(text), nil
	case <-time.After(w.Timeout):
		return 0, os.ErrDeadlineExceeded
	}
}
