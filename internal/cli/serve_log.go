package cli

import (
	"bytes"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"example.com/zklock/internal/logqueue"
)

// logExitTimeout is how long a replica that is exiting waits for standard error.
const logExitTimeout = 2 * time.Second

// openLog starts the replica's log, which the caller must close. From then on,
// nothing that happens to standard error can block or end the process.
func (f *replicaFlags) openLog(app *App) *logqueue.Queue {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A write to a closed pipe then fails, and does not end us.
	ignoreTerminalStops()
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	var format logqueue.Format
	if terminal := isTerminal(app.Stderr); f.LogFormat == "text" || f.LogFormat == "auto" && terminal {
		format = textFormat(terminal)
	}
	queue := logqueue.New(app.Stderr, format)
	// A few messages go round the log, such as the reason for an exit.
	app.Stderr = logqueue.TimeoutWriter{Out: app.Stderr, Timeout: logExitTimeout}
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
