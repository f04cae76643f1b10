//go:build !unix

package files

// Limit is 0, since none is known.
func Limit() int { return 0 }
