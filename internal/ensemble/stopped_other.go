//go:build unix && !linux

package ensemble

import "os"

// awaitStopped does not wait here: without waitid, observing the stop could
// consume the exit status that exec.Cmd is waiting for.
func awaitStopped(*os.Process) error { return nil }
