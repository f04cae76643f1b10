package layout

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"example.com/zklock/internal/lock"
)

func randomName(r *rand.Rand) lock.Name {
	pieces := []string{"a", "A", "/", "%", "%2F", "2", "F", ".", "..", "-", " ", "+", "é", "\uf8ff", "\ufff0", "😀", "\\"}
	var name strings.Builder
	for range 1 + r.IntN(5) {
		if r.IntN(8) == 0 {
			name.WriteRune(r.Int32N(0x110000))
		} else {
			name.WriteString(pieces[r.IntN(len(pieces))])
		}
	}
	return lock.Name(name.String())
}

func TestEscapingIsReversibleDistinctAndLegal(t *testing.T) {
	legal := regexp.MustCompile(`^[A-Za-z0-9_%-][A-Za-z0-9._%-]*$`)
	owners := map[string]lock.Name{}
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		name := randomName(r)
		segment := escapeName(name)
		if back, ok := UnescapeName(segment); !ok || back != name || !legal.MatchString(segment) {
			t.Fatalf("%q became %q, and then %q", name, segment, back)
		}
		if other, taken := owners[segment]; taken && other != name {
			t.Fatalf("%q and %q share %q", name, other, segment)
		}
		owners[segment] = name
	}
}

func TestForeignSegmentsAreNotNames(t *testing.T) {
	for _, segment := range []string{"%", "%2f", "%61", "a b"} {
		if name, ok := UnescapeName(segment); ok {
			t.Errorf("%q was read as %q", segment, name)
		}
	}
}
