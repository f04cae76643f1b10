package zkstore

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
		if back, ok := unescapeName(segment); !ok || back != name || !legal.MatchString(segment) {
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
		if name, ok := unescapeName(segment); ok {
			t.Errorf("%q was read as %q", segment, name)
		}
	}
}

// Replicas of different releases share a tree, so these may never change.
func TestStorageFormatOne(t *testing.T) {
	tree := newTree("/zklock")
	req := lock.Request{Key: "k", Claim: lock.Claim{Principal: "p"}}
	r := record{Owner: "o", Metadata: map[string]string{"a": "b"}, Principal: "p", TTLMillis: 1500, AtMillis: 7, Password: []byte{1}}
	for _, c := range []struct{ got, want string }{
		{tree.dir("account-42"), "/zklock/locks/be/account-42"},
		{tree.dir("a/é"), "/zklock/locks/1b/a%2F%C3%A9"},
		{keyHash(req), "fc13d34224eee31c7fa09989682f11e2"},
		{string(r.encode()), `{"owner":"o","metadata":{"a":"b"},"principal":"p","ttl_ms":1500,"at_ms":7,"password":"AQ=="}`},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

func TestNodeNames(t *testing.T) {
	req := lock.Request{Key: "k", Claim: lock.Claim{Mode: lock.Exclusive}}
	name := "h-" + newStem(req) + "0000000012"
	n, err := parseNode(name)
	if err != nil || !n.holds || n.seq != 12 || n.Key != keyHash(req) || n.path("/d") != "/d/"+name {
		t.Errorf("%s was read as %+v, %v", name, n, err)
	}
	for _, stranger := range []string{"", "lock", "h-x-0-ab", "q-x-0-ab-0000000001", "h-z-0-ab-0000000001"} {
		if _, err := parseNode(stranger); err == nil {
			t.Errorf("%q was accepted", stranger)
		}
	}
}
