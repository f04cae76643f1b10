//go:build !unix

package capacity

func fileLimit() int { return 0 }
