package supervise

import (
	"os"
	"os/signal"
	"syscall"
)

// Interrupt says how SIGINT ended a command.
type Interrupt int

const (
	// NotInterrupted also covers a SIGINT that somebody sent to the command alone.
	NotInterrupted Interrupt = iota
	// BySignal means that this process got the SIGINT.
	BySignal
	// ByTerminal means that the command had the terminal, so that Ctrl-C reached
	// neither this process nor its caller.
	ByTerminal
)

// Catch starts to keep INT and TERM for Command.Signals, so that one that comes
// before Run is not lost. Run ends that, as does signal.Stop.
func Catch() chan os.Signal {
	signals := make(chan os.Signal, 16)
	notify(signals, os.Interrupt, syscall.SIGTERM)
	return signals
}

// notify skips a signal that is ignored, as under nohup, so that it stays
// ignored for the command too.
func notify(signals chan<- os.Signal, wanted ...os.Signal) {
	for _, sig := range wanted {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
}
