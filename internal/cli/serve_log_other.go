//go:build !unix

package cli

func ignoreTerminalStops() {}
