// Package garble damages valid input, for the seeded tests of parsers.
package garble

import (
	"math/rand/v2"
	"slices"
)

// awkward has lengths and numbers at their limits, and the separators of node names and JSON.
var awkward = []string{
	"\x00", "\xff", "\x00\x00\x00\x00", "\xff\xff\xff\xff", "\x7f\xff\xff\xff", "\x80\x00\x00\x00", "\x00\xff\xff\xff",
	"0", "1", "3", "-1", "2147483648", "9223372036854775808", "1e9",
	"-", "+", "_", "/", "%", "\n", `"`, ",", "{", "}", "[", "null",
}

// Bytes returns a copy of valid with one to three changes.
func Bytes(r *rand.Rand, valid []byte) []byte {
	data := slices.Clone(valid)
	for range 1 + r.IntN(3) {
		from := r.IntN(len(data) + 1)
		to := min(from+r.IntN(12), len(data))
		piece := []byte(awkward[r.IntN(len(awkward))])
		switch r.IntN(6) {
		case 0:
			data = data[:from]
		case 1:
			data = slices.Delete(data, from, to)
		case 2:
			data = slices.Insert(data, from, piece...)
		case 3:
			data = slices.Insert(data, from, slices.Clone(data[from:to])...)
		case 4:
			copy(data[from:], piece)
		default:
			copy(data[from:], []byte{byte(r.Uint32())})
		}
	}
	return data
}
