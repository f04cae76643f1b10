//go:build unix

package rig

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// postgresScript owns the server and its directory from start to end. The data
// is thrown away, so nothing is synced.
const postgresScript = `
trap '' HUP INT TERM PIPE
bin=$1 dir=$2 port=$3
cd "$dir" || exit
printf '%s\n' "$PASSWORD" >password
if "$bin/initdb" -D data -U example -A scram-sha-256 --pwfile password --no-sync --no-locale >log 2>&1 &&
	"$bin/pg_ctl" start -D "$dir/data" -l log -o "-h 127.0.0.1 -p $port -k '' -F" >>log 2>&1
then
	echo ready
	read -r line
else
	cat log >&2
fi
[ ! -f data/postmaster.pid ] || "$bin/pg_ctl" stop -s -D data -m immediate || exit
cd / && rm -rf "$dir"
`

// postgres is a throwaway server on loopback.
type postgres struct {
	url      string
	guardian *guardian
	log      bytes.Buffer
}

func startPostgres() (_ *postgres, err error) {
	bin, err := findPostgres()
	if err != nil {
		return nil, err
	}
	account, err := postgresAccount()
	if err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "zklock-example-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(dir)
		}
	}()
	if account != nil {
		if err := os.Chown(dir, int(account.Uid), int(account.Gid)); err != nil {
			return nil, err
		}
	}

	password := rand.Text()
	p := &postgres{url: fmt.Sprintf("postgres://example:%s@127.0.0.1:%d/postgres?sslmode=disable", password, port)}
	cmd := exec.Command("/bin/sh", "-c", postgresScript, "example-postgres", bin, dir, strconv.Itoa(port))
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "PASSWORD=" + password}
	cmd.Stderr = &p.log
	var ready bool
	if p.guardian, ready, err = startGuardian(cmd, account); err != nil {
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	if !ready {
		_ = p.guardian.release() // the log says more than the status
		return nil, fmt.Errorf("PostgreSQL did not start in %s (set TMPDIR to use another place):\n%s", dir, &p.log)
	}
	return p, nil
}

func (p *postgres) stop() error {
	if err := p.guardian.release(); err != nil {
		return fmt.Errorf("stop PostgreSQL: %w\n%s", err, &p.log)
	}
	return nil
}

// findPostgres returns the directory of the server's programs, which Debian
// keeps off the PATH.
func findPostgres() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb), nil
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	return "", errors.New("no PostgreSQL server is installed; run \"apt-get install postgresql\", or put initdb on the PATH")
}

// postgresAccount is who runs the server, which refuses to be root. Nil is us.
func postgresAccount() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL cannot run as root; run this as another user: %w", err)
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}
