package cli

import (
	"bytes"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"example.com/zklock/internal/logqueue"
)

// logPatience is how long a replica that is exiting waits for standard error.
const logPatience = 2 * time.Second

// openLog starts the replica's log, which the caller must close. From then on,
// nothing that happens to standard error can block or end the process.
func (f *replicaFlags) openLog(app *App) *logqueue.Queue {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the write fails instead
	ignoreTerminalStops()
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	var format logqueue.Format
	if terminal := isTerminal(app.Stderr); f.LogFormat == "text" || f.LogFormat == "auto" && terminal {
		format = textFormat(terminal)
	}
	queue := logqueue.New(app.Stderr, format)
	app.Stderr = impatientWriter{app.Stderr}
	return queue
}

func textFormat(color bool) logqueue.Format {
	var text bytes.Buffer
	console := zerolog.ConsoleWriter{Out: &text, NoColor: !color, TimeFormat: time.TimeOnly}
	return func(line []byte) []byte {
		text.Reset()
		if _, err := console.Write(line); err != nil {
			return line
		}
		return text.Bytes()
	}
}

// impatientWriter is for the few messages outside the log, such as the reason for an exit.
type impatientWriter struct{ out io.Writer }

func (w impatientWriter) Write(text []byte) (int, error) {
	text, done := bytes.Clone(text), make(chan error, 1)
	go func() {
		_, err := w.out.Write(text)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return 0, err
		}
		return len(text), nil
	case <-time.After(logPatience):
		return 0, os.ErrDeadlineExceeded
	}
}
