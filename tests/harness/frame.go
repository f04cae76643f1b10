package harness

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Opcode is the kind of a ZooKeeper request.
type Opcode int32

// The opcodes that a Match can ask for. Each variant of create counts as
// OpCreate, and each variant of getChildren as OpGetChildren.
const (
	OpCreate       Opcode = 1
	OpDelete       Opcode = 2
	OpExists       Opcode = 3
	OpGetData      Opcode = 4
	OpSetData      Opcode = 5
	OpGetChildren  Opcode = 8
	OpCheck        Opcode = 13
	OpCloseSession Opcode = -11

	opGetChildren2    Opcode = 12
	opMulti           Opcode = 14
	opCreate2         Opcode = 15
	opCreateContainer Opcode = 19
	opMultiRead       Opcode = 22
)

// Op is a ZooKeeper request, or one step of a multi.
type Op struct {
	Code Opcode
	Path string
}

// Match chooses a request by its steps.
type Match func(steps []Op) bool

// Does matches a request with a step of this kind on a path that contains part.
func Does(code Opcode, part string) Match {
	return func(steps []Op) bool {
		return slices.ContainsFunc(steps, func(op Op) bool { return op.Code == code && strings.Contains(op.Path, part) })
	}
}

// maxFrameBytes is above ZooKeeper's limit, and below any four-letter word
// read as a length.
const maxFrameBytes = 16 << 20

// readFrame returns a length-prefixed frame, prefix included.
func readFrame(r io.Reader) ([]byte, error) {
	prefix := make([]byte, 4)
	if _, err := io.ReadFull(r, prefix); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(prefix)
	if length > maxFrameBytes {
		return nil, fmt.Errorf("a frame claims %d bytes", length)
	}
	frame := make([]byte, 4+length)
	copy(frame, prefix)
	_, err := io.ReadFull(r, frame[4:])
	return frame, err
}

// cursor reads ZooKeeper's encoding. Past the end it yields zeros.
type cursor []byte

func (c *cursor) take(n int) []byte {
	n = min(max(n, 0), len(*c))
	taken := (*c)[:n]
	*c = (*c)[n:]
	return taken
}

func (c *cursor) int32() int32 {
	var word [4]byte
	copy(word[:], c.take(4))
	return int32(binary.BigEndian.Uint32(word[:]))
}

func (c *cursor) text() string { return string(c.take(int(c.int32()))) }

// frameID is the xid, which a reply repeats from its request.
func frameID(frame []byte) int32 {
	c := cursor(frame[4:])
	return c.int32()
}

// requestSteps decodes any request but the handshake.
func requestSteps(frame []byte) []Op {
	c := cursor(frame)
	c.take(8) // length and xid
	code := Opcode(c.int32())
	if code != opMulti && code != opMultiRead {
		return []Op{c.op(code)}
	}
	var steps []Op
	for len(c) > 0 {
		code := Opcode(c.int32())
		c.take(5) // done flag and error
		if code == -1 {
			break
		}
		steps = append(steps, c.op(code))
	}
	return steps
}

func (c *cursor) op(code Opcode) Op {
	op := Op{Code: code}
	switch code {
	case OpCreate, opCreate2, opCreateContainer:
		op = Op{OpCreate, c.text()}
		c.text() // data
		for acls := c.int32(); acls > 0 && len(*c) > 0; acls-- {
			c.int32() // permissions
			c.text()  // scheme
			c.text()  // id
		}
		c.int32() // flags
	case OpSetData:
		op.Path = c.text()
		c.text()  // data
		c.int32() // version
	case OpDelete, OpCheck:
		op.Path = c.text()
		c.int32() // version
	case OpExists, OpGetData:
		op.Path = c.text()
		c.take(1) // watch
	case OpGetChildren, opGetChildren2:
		op = Op{OpGetChildren, c.text()}
		c.take(1) // watch
	default: // no path, and never part of a multi
	}
	return op
}
