package zkstore

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/zklock/internal/lock"
)

// This file and record.go are storage format 1, which docs/architecture.md
// describes. What a release has stored must stay readable.

const (
	bucketCount  = 256
	maxRootBytes = 200
	noKey        = "0"
)

var rootPattern = regexp.MustCompile(`^(/[A-Za-z0-9_-][A-Za-z0-9._-]*)+$`)

func checkRoot(root string) error {
	switch {
	case !rootPattern.MatchString(root) || len(root) > maxRootBytes:
		return fmt.Errorf("%q is not a path like /zklock: begin with a slash, end without one, "+
			"and use up to %d letters, digits, dots, dashes and underscores", root, maxRootBytes)
	case strings.HasPrefix(root+"/", "/zookeeper/"):
		return fmt.Errorf("%q is ZooKeeper's own; choose another path", root)
	}
	return nil
}

// tree knows where things are.
type tree struct {
	root, locks string
	buckets     [bucketCount]string
}

func newTree(root string) tree {
	t := tree{root: root, locks: root + "/locks"}
	for i := range t.buckets {
		t.buckets[i] = fmt.Sprintf("%s/%02x", t.locks, i)
	}
	return t
}

func bucketOf(name lock.Name) int { return int(sha256.Sum256([]byte(name))[0]) }

// dir is the container of a lock's holders and waiters.
func (t *tree) dir(name lock.Name) string { return t.buckets[bucketOf(name)] + "/" + escapeName(name) }

// escapeName makes a name into one ASCII path segment. ZooKeeper rejects
// several ranges of Unicode, and everything outside the basic plane.
func escapeName(name lock.Name) string {
	const digits = "0123456789ABCDEF"
	escaped := make([]byte, 0, len(name))
	for i, c := range []byte(name) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '-', c == '_', c == '.' && i > 0:
			escaped = append(escaped, c)
		default:
			escaped = append(escaped, '%', digits[c>>4], digits[c&15])
		}
	}
	return string(escaped)
}

// unescapeName reports false for a segment that escapeName did not make.
func unescapeName(segment string) (lock.Name, bool) {
	name, err := url.PathUnescape(segment)
	return lock.Name(name), err == nil && escapeName(lock.Name(name)) == segment
}

// node is a child of a lock's container, named <h|w>-<mode>-<key>-<nonce>-<seq>.
type node struct {
	lock.Place // its Key is a hash of the Idempotency-Key and principal
	holds      bool
	id         string // the name without its first two characters
	seq        int64
}

// asHolder is the node that a waiter becomes when it is granted.
func (n node) asHolder() node {
	n.holds = true
	return n
}

func (n node) path(dir string) string {
	if n.holds {
		return dir + "/h-" + n.id
	}
	return dir + "/w-" + n.id
}

var (
	modeLetters = map[lock.Mode]string{lock.Exclusive: "x", lock.Shared: "s"}
	letterModes = map[string]lock.Mode{"x": lock.Exclusive, "s": lock.Shared}
)

// errForeignNode marks a child of a container that no replica made.
var errForeignNode = errors.New("not one of zklock's nodes; delete it")

// newStem returns a node's id up to the sequence number that ZooKeeper appends.
// A container that is made again counts from 0 again, so without the nonce a
// delete that arrives late could hit the next holder.
func newStem(req lock.Request) string {
	var nonce [8]byte
	_, _ = rand.Read(nonce[:]) // never fails
	return modeLetters[req.Mode] + "-" + cmp.Or(keyHash(req), noKey) + "-" + hex.EncodeToString(nonce[:]) + "-"
}

func keyHash(req lock.Request) string {
	if req.Key == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(strconv.Itoa(len(req.Principal)) + ":" + req.Principal + req.Key))
	return hex.EncodeToString(sum[:16])
}

func parseNode(name string) (node, error) {
	kind, id, _ := strings.Cut(name, "-")
	letter, rest, _ := strings.Cut(id, "-")
	key, rest, _ := strings.Cut(rest, "-")
	_, digits, _ := strings.Cut(rest, "-")
	if key == noKey {
		key = ""
	}
	n := node{Place: lock.Place{Mode: letterModes[letter], Key: key}, holds: kind == "h", id: id}
	var err error
	if n.seq, err = strconv.ParseInt(digits, 10, 32); err != nil || n.Mode == "" || !n.holds && kind != "w" {
		return node{}, fmt.Errorf("%q: %w", name, errForeignNode)
	}
	return n, nil
}

// parseNodes returns a container's children in arrival order. A stranger among
// them is an error, since we cannot tell what it means for the lock.
func parseNodes(dir string, names []string) ([]node, error) {
	nodes := make([]node, len(names))
	for i, name := range names {
		var err error
		if nodes[i], err = parseNode(name); err != nil {
			return nil, fmt.Errorf("in %s: %w", dir, err)
		}
	}
	slices.SortFunc(nodes, func(a, b node) int { return int(a.seq - b.seq) })
	return nodes, nil
}
