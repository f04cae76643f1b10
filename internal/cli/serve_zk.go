package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"example.com/zklock/internal/endpoint"
	"example.com/zklock/zkstore"
)

// zkAuthVariable is not a flag, since other users can read a command line.
const zkAuthVariable = "ZKLOCK_ZK_AUTH"

// treeFlags are common to every command that opens the tree.
type treeFlags struct {
	ZKRoot           string        `name:"zk-root" default:"/zklock" help:"Path of the tree in ZooKeeper. Replicas with one root share their locks."`
	ZKSessionTimeout time.Duration `name:"zk-session-timeout" default:"5s" help:"How long a dead replica's waiters stay in their queues."`
}

// zkFlags say where ZooKeeper is, and protect the way to it.
type zkFlags struct {
	ZK             []string `name:"zk" required:"" placeholder:"HOST:PORT" help:"ZooKeeper servers, separated by commas."`
	ZKSnapshotSync bool     `name:"zk-snapshot-sync" help:"State that every server has forceSnapshotSync=true, which an ensemble before 3.9.4 needs."`
	ZKTLS          bool     `name:"zk-tls" help:"Use TLS to ZooKeeper. The next three flags imply it."`
	ZKCAFile       string   `name:"zk-ca-file" placeholder:"FILE" help:"PEM certificates that vouch for ZooKeeper, in place of the system's."`
	ZKCertFile     string   `name:"zk-cert-file" placeholder:"FILE" help:"PEM client certificate to show ZooKeeper."`
	ZKKeyFile      string   `name:"zk-key-file" placeholder:"FILE" help:"PEM key of that certificate."`
	ZKAuthFile     string   `name:"zk-auth-file" placeholder:"FILE" help:"File with lines of user:password for digest authentication; closes the tree to others. Or set ZKLOCK_ZK_AUTH."`
}

// reach completes cfg, and checks it.
func (f *zkFlags) reach(cfg *zkstore.Config) error {
	cfg.Servers = f.ZK
	cfg.SnapshotSync = f.ZKSnapshotSync
	err := f.secure(cfg)
	if err == nil {
		err = cfg.Validate()
	}
	if err != nil {
		return usageError("%w", err)
	}
	return nil
}

func (f *zkFlags) secure(cfg *zkstore.Config) (err error) {
	if cfg.Digest, err = f.digests(); err != nil {
		return err
	}
	if !f.ZKTLS && f.ZKCAFile+f.ZKCertFile+f.ZKKeyFile == "" {
		return nil
	}
	cfg.TLS, err = loadTLS("--zk-", f.ZKCAFile, f.ZKCertFile, f.ZKKeyFile)
	return err
}

// digests never quotes what it read.
func (f *zkFlags) digests() ([]string, error) {
	source, secret := zkAuthVariable, os.Getenv(zkAuthVariable)
	switch {
	case f.ZKAuthFile != "" && secret != "":
		return nil, fmt.Errorf("--zk-auth-file and %s are both set; use one", zkAuthVariable)
	case f.ZKAuthFile != "":
		text, err := endpoint.File{Setting: "--zk-auth-file", Path: f.ZKAuthFile}.Read()
		if err != nil {
			return nil, err
		}
		source, secret = "--zk-auth-file", string(text)
	case secret == "":
		return nil, nil
	}
	digests := strings.Split(strings.TrimSpace(strings.TrimPrefix(secret, "\ufeff")), "\n")
	for i, line := range digests {
		digests[i] = strings.TrimSpace(line)
		if user, password, _ := strings.Cut(digests[i], ":"); user == "" || password == "" || strings.ContainsAny(digests[i], "\r\x00") {
			return nil, fmt.Errorf("each line of %s must be user:password, in UTF-8", source)
		}
	}
	return digests, nil
}
