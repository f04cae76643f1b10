package wire

import (
	"errors"
	"fmt"
	"time"
)

// ErrLost marks a request that got no usable reply. If it was a write it may
// have been applied, or may be applied yet.
var ErrLost = errors.New("no reply from ZooKeeper")

// Code is an error that ZooKeeper reported.
type Code int32

// The codes that callers tell apart.
const (
	ErrNoNode     Code = -101
	ErrNoAuth     Code = -102
	ErrBadVersion Code = -103
	ErrNodeExists Code = -110
	ErrNotEmpty   Code = -111
)

var codeNames = map[Code]string{
	ErrNoNode:     "no such node",
	ErrNoAuth:     "not permitted by the node's ACL",
	ErrBadVersion: "the node has another version",
	ErrNodeExists: "the node exists",
	ErrNotEmpty:   "the node has children",
	-112:          "session expired",
	-115:          "authentication failed",
	-118:          "session moved",
}

func (c Code) Error() string {
	if name, ok := codeNames[c]; ok {
		return "ZooKeeper: " + name
	}
	return fmt.Sprintf("ZooKeeper: error %d", int32(c))
}

// OpError says which step made a multi fail. No step was applied.
type OpError struct {
	Index int
	Code  Code
}

func (e *OpError) Error() string { return fmt.Sprintf("step %d: %v", e.Index, e.Code) }
func (e *OpError) Unwrap() error { return e.Code }

// Stat is a node's bookkeeping.
type Stat struct {
	Czxid, Pzxid   int64 // the writes that created it, and last changed its children
	Mtime          time.Time
	Version        int32
	Cversion       int32
	EphemeralOwner int64
	NumChildren    int32
}

func (d *decoder) stat() Stat {
	var s Stat
	s.Czxid = d.int64()
	d.take(16) // mzxid, ctime
	s.Mtime = time.UnixMilli(d.int64())
	s.Version = d.int32()
	s.Cversion = d.int32()
	d.take(4) // aversion
	s.EphemeralOwner = d.int64()
	d.take(4) // dataLength
	s.NumChildren = d.int32()
	s.Pzxid = d.int64()
	return s
}

// Welcome answers a Handshake. An ID of 0 refuses a re-attach.
type Welcome struct {
	ID       int64
	Password []byte
	Timeout  time.Duration // what was asked for, clamped to the server's range
}

// ParseWelcome decodes a connection's first frame.
func ParseWelcome(payload []byte) (Welcome, error) {
	d := decoder{rest: payload}
	d.take(4) // protocol version
	w := Welcome{Timeout: time.Duration(d.int32()) * time.Millisecond}
	w.ID = d.int64()
	w.Password = d.bytes()
	return w, d.err
}

// Reply is any frame after the first.
type Reply struct {
	Xid int32
	// Zxid is the last write that the server had applied. Servers apply writes
	// one at a time and answer each before the next, so in the reply to a write
	// it is that write's own.
	Zxid int64
	code Code
	body []byte
}

// ParseReply decodes a reply's header.
func ParseReply(payload []byte) (Reply, error) {
	d := decoder{rest: payload}
	r := Reply{Xid: d.int32(), Zxid: d.int64(), code: Code(d.int32())}
	r.body = d.rest
	return r, d.err
}

// Err is the error in the header, if any.
func (r Reply) Err() error {
	if r.code != 0 {
		return r.code
	}
	return nil
}

// Data decodes the reply to GetData.
func (r Reply) Data() ([]byte, Stat, error) {
	if err := r.Err(); err != nil {
		return nil, Stat{}, err
	}
	d := decoder{rest: r.body}
	data, stat := d.bytes(), d.stat()
	return data, stat, d.err
}

// Children decodes the reply to GetChildren.
func (r Reply) Children() ([]string, Stat, error) {
	if err := r.Err(); err != nil {
		return nil, Stat{}, err
	}
	d := decoder{rest: r.body}
	count := int(d.int32())
	if count > len(d.rest)/4 {
		d.fail("no room for %d children", count)
		return nil, Stat{}, d.err
	}
	names := make([]string, 0, max(count, 0))
	for range count {
		names = append(names, d.string())
	}
	stat := d.stat()
	return names, stat, d.err
}

// DeletedPath decodes a frame with EventXid. It is "" unless a node was deleted.
func (r Reply) DeletedPath() string {
	const nodeDeleted = 2
	d := decoder{rest: r.body}
	if kind, _, path := d.int32(), d.int32(), d.string(); kind == nodeDeleted {
		return path
	}
	return ""
}

// Result is the outcome of one step of a multi that succeeded.
type Result struct {
	Path string // of a create
	Stat Stat   // of a setData
}

// Results decodes the reply to a Multi of the given number of steps. A multi
// that failed has no error in its header: the cause is among its results, and
// comes back as an *OpError.
func (r Reply) Results(steps int) ([]Result, error) {
	if err := r.Err(); err != nil {
		return nil, err
	}
	d := decoder{rest: r.body}
	results := make([]Result, steps)
	rolledBack := false
	for i := range results {
		code, done := d.int32(), d.bool()
		d.take(4)
		if done {
			d.fail("only %d results", i)
		}
		switch code {
		case opCreate:
			results[i].Path = d.string()
		case opCreate2:
			results[i] = Result{Path: d.string(), Stat: d.stat()}
		case opSetData:
			results[i].Stat = d.stat()
		case opDelete, opCheck:
		case opError:
			// The steps before the one at fault carry code 0.
			if cause := Code(d.int32()); cause != 0 {
				return nil, &OpError{Index: i, Code: cause}
			}
			rolledBack = true
		default:
			d.fail("a result of type %d", int(code))
		}
	}
	if rolledBack {
		d.fail("a multi of %d steps failed without a cause", steps)
	}
	return results, d.err
}
