package wire

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"slices"
	"testing"
)

func replyFrame(body func(e *encoder)) []byte {
	e := newEncoder(0)
	e.int32(7)
	e.int64(1<<32 | 5)
	e.int32(0)
	body(&e)
	return e.frame()
}

func (e *encoder) blankStat() { e.buf = append(e.buf, make([]byte, 68)...) }

var (
	grantFrame = replyFrame(func(e *encoder) {
		e.multiHeader(opCreate2, false)
		e.string("/a")
		e.blankStat()
		e.multiHeader(opCreate, false)
		e.string("/a/h-0")
		e.multiHeader(opError, true)
	})
	refusalFrame = replyFrame(func(e *encoder) {
		for _, code := range []Code{0, ErrNodeExists} {
			e.multiHeader(opError, false)
			e.int32(int32(code))
		}
		e.multiHeader(opError, true)
	})
	childrenFrame = replyFrame(func(e *encoder) {
		e.int32(2)
		e.string("a")
		e.string("b")
		e.blankStat()
	})
)

func parse(t *testing.T, frame []byte) Reply {
	t.Helper()
	payload, err := ReadFrame(bytes.NewReader(frame))
	if err != nil {
		t.Fatal(err)
	}
	reply, err := ParseReply(payload)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func TestRepliesDecode(t *testing.T) {
	reply := parse(t, grantFrame)
	results, err := reply.Commit(2)
	if err != nil || results.Paths[1] != "/a/h-0" || reply.Zxid != 1<<32|5 {
		t.Errorf("grant: %v, %v, zxid %x", results, err, reply.Zxid)
	}
	_, err = parse(t, refusalFrame).Commit(2)
	if failed, ok := errors.AsType[*OpError](err); !ok || *failed != (OpError{1, ErrNodeExists}) {
		t.Errorf("refusal: %v", err)
	}
	names, _, err := parse(t, childrenFrame).Listing()
	if err != nil || !slices.Equal(names, []string{"a", "b"}) {
		t.Errorf("children: %v, %v", names, err)
	}
}

func TestTruncatedRepliesAreErrors(t *testing.T) {
	const closingHeader = 9
	grant, children := parse(t, grantFrame), parse(t, childrenFrame)
	for n := range len(grant.body) - closingHeader {
		if _, err := (Reply{body: grant.body[:n]}).Commit(2); !errors.Is(err, ErrMalformed) {
			t.Errorf("a multi reply cut to %d bytes gave %v", n, err)
		}
	}
	for n := range len(children.body) {
		if _, _, err := (Reply{body: children.body[:n]}).Listing(); !errors.Is(err, ErrMalformed) {
			t.Errorf("a listing cut to %d bytes gave %v", n, err)
		}
	}
	if _, err := grant.Commit(3); !errors.Is(err, ErrMalformed) {
		t.Errorf("a multi reply with a step missing gave %v", err)
	}
}

func TestAnotherProtocolIsRefused(t *testing.T) {
	if _, err := ReadFrame(bytes.NewReader([]byte("HTTP/1.1 400 Bad Request"))); !errors.Is(err, ErrMalformed) {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range [][]byte{
		grantFrame, refusalFrame, childrenFrame, grantFrame[:30], {},
		{0xff, 0xff, 0xff, 0xff}, {0x00, 0xff, 0xff, 0xff, 1, 2, 3},
		replyFrame(func(e *encoder) { e.int32(1<<31 - 1) }),
		replyFrame(func(e *encoder) { e.int32(-2) }),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		decodeEveryWay(t, bytes.NewReader(stream))
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > uint64(1<<20+16*len(stream)) {
			t.Errorf("%d bytes of input made us allocate %d", len(stream), used)
		}
	})
}

func decodeEveryWay(t *testing.T, r io.Reader) {
	payload, err := ReadFrame(r)
	if err != nil {
		return
	}
	_, _ = ParseWelcome(payload)
	reply, err := ParseReply(payload)
	if err != nil {
		return
	}
	_ = reply.EventPath()
	_, _ = reply.Answers(2)
	_, _, _ = reply.Listing()
	if results, err := reply.Commit(2); err == nil && len(results.Paths) != 2 {
		t.Errorf("a success has %d results, want 2", len(results.Paths))
	}
}
