package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

type versionCmd struct{}

func (versionCmd) Run(app *App) error {
	_, err := fmt.Fprintf(app.Stdout, "zklock %s %s/%s\n", app.version(), runtime.GOOS, runtime.GOARCH)
	return err
}

// version falls back on what the Go tool recorded, for builds without a stamp.
func (app *App) version() string {
	recorded := ""
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		recorded = info.Main.Version
	}
	return cmp.Or(app.Version, recorded, "dev")
}
