package wire

import "time"

const (
	opCreate          = 1
	opDelete          = 2
	opGetData         = 4
	opSetData         = 5
	opGetChildren2    = 12
	opCheck           = 13
	opMulti           = 14
	opCreate2         = 15
	opCreateContainer = 19
	opAuth            = 100
	opCloseSession    = -11
	opError           = -1
)

// CreateMode is the kind of node that a create makes.
type CreateMode int32

// The kinds of node that zklock makes through this package.
const (
	Ephemeral           CreateMode = 1
	EphemeralSequential CreateMode = 3
	Container           CreateMode = 4
)

// AnyVersion makes a delete or a check unconditional.
const AnyVersion = -1

// ACL grants every permission on a node to one identity.
type ACL struct{ Scheme, ID string }

var (
	// Anyone is the ACL of an unprotected node.
	Anyone = ACL{"world", "anyone"}
	// Creator admits the identities that the creating connection has proved.
	Creator = ACL{Scheme: "auth"}
)

const allPermissions = 31

// Op is one step of a multi.
type Op struct {
	code int32
	path string
	data []byte
	mode CreateMode
	acl  ACL
}

// Create makes a node.
func Create(path string, data []byte, mode CreateMode, acl ACL) Op {
	op := Op{code: opCreate, path: path, data: data, mode: mode, acl: acl}
	if mode == Container {
		op.code = opCreateContainer
	}
	return op
}

// Delete removes a node, whatever its version.
func Delete(path string) Op { return Op{code: opDelete, path: path} }

// SetData replaces a node's data, whatever its version.
func SetData(path string, data []byte) Op { return Op{code: opSetData, path: path, data: data} }

// Check requires that a node exists.
func Check(path string) Op { return Op{code: opCheck, path: path} }

// Handshake opens a session (id 0) or re-attaches to one.
func Handshake(id int64, password []byte, timeout time.Duration) []byte {
	if id == 0 {
		password = make([]byte, 16)
	}
	e := newEncoder(64)
	e.int32(0) // protocol version
	e.int64(0) // last zxid seen: a write always precedes our reads, so any server will do
	e.int32(int32(timeout.Milliseconds()))
	e.int64(id)
	e.bytes(password)
	e.bool(false) // not read-only; without this byte the server logs a warning
	return e.frame()
}

func request(xid, code int32, sizeHint int) encoder {
	e := newEncoder(8 + sizeHint)
	e.int32(xid)
	e.int32(code)
	return e
}

// Multi applies all of ops, or none.
func Multi(xid int32, ops []Op) []byte {
	size := 9
	for _, op := range ops {
		size += 48 + len(op.path) + len(op.data)
	}
	e := request(xid, opMulti, size)
	for _, op := range ops {
		e.multiHeader(op.code, false)
		e.string(op.path)
		switch op.code {
		case opCreate, opCreateContainer:
			e.bytes(op.data)
			e.int32(1) // entries in the ACL
			e.int32(allPermissions)
			e.string(op.acl.Scheme)
			e.string(op.acl.ID)
			e.int32(int32(op.mode))
		case opSetData:
			e.bytes(op.data)
			e.int32(AnyVersion)
		default:
			e.int32(AnyVersion)
		}
	}
	e.multiHeader(opError, true)
	return e.frame()
}

func (e *encoder) multiHeader(code int32, done bool) {
	e.int32(code)
	e.bool(done)
	e.int32(-1)
}

// GetData reads a node.
func GetData(xid int32, path string) []byte { return read(xid, opGetData, path, false) }

// GetChildren lists a node, and may leave a child watch on it.
func GetChildren(xid int32, path string, watch bool) []byte {
	return read(xid, opGetChildren2, path, watch)
}

func read(xid, code int32, path string, watch bool) []byte {
	e := request(xid, code, 5+len(path))
	e.string(path)
	e.bool(watch)
	return e.frame()
}

// The xids that ZooKeeper reserves.
const (
	EventXid = -1
	AuthXid  = -4
)

// Auth adds an identity to the connection. Its reply has AuthXid.
func Auth(scheme, secret string) []byte {
	e := request(AuthXid, opAuth, 12+len(scheme)+len(secret))
	e.int32(0) // type, unused
	e.string(scheme)
	e.string(secret)
	return e.frame()
}

// CloseSession ends the session and deletes its ephemeral nodes.
func CloseSession(xid int32) []byte {
	e := request(xid, opCloseSession, 0)
	return e.frame()
}
