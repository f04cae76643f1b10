package cli

import (
	"fmt"
	"os"
	"strings"

	"example.com/zklock/zkstore"
)

// zkAuthVariable is not a flag, since other users can read a command line.
const zkAuthVariable = "ZKLOCK_ZK_AUTH"

// zkSecurityFlags protect the way to ZooKeeper.
type zkSecurityFlags struct {
	ZKTLS      bool   `name:"zk-tls" help:"Use TLS to ZooKeeper. The next three flags imply it."`
	ZKCAFile   string `name:"zk-ca-file" placeholder:"FILE" help:"PEM certificates that vouch for ZooKeeper, in place of the system's."`
	ZKCertFile string `name:"zk-cert-file" placeholder:"FILE" help:"PEM client certificate to show ZooKeeper."`
	ZKKeyFile  string `name:"zk-key-file" placeholder:"FILE" help:"PEM key of that certificate."`
	ZKAuthFile string `name:"zk-auth-file" placeholder:"FILE" help:"File with user:password for digest authentication; closes the tree to others. Or set ZKLOCK_ZK_AUTH."`
}

func (f *zkSecurityFlags) secure(cfg *zkstore.Config) (err error) {
	if cfg.Digest, err = f.digest(); err != nil {
		return err
	}
	if !f.ZKTLS && f.ZKCAFile+f.ZKCertFile+f.ZKKeyFile == "" {
		return nil
	}
	cfg.TLS, err = loadTLS("--zk-", f.ZKCAFile, f.ZKCertFile, f.ZKKeyFile)
	return err
}

// digest never quotes what it read.
func (f *zkSecurityFlags) digest() (string, error) {
	source, secret := zkAuthVariable, os.Getenv(zkAuthVariable)
	switch {
	case f.ZKAuthFile != "" && secret != "":
		return "", fmt.Errorf("--zk-auth-file and %s are both set; use one", zkAuthVariable)
	case f.ZKAuthFile != "":
		text, err := readCredential("--zk-auth-file", f.ZKAuthFile)
		if err != nil {
			return "", err
		}
		source, secret = "--zk-auth-file", string(text)
	case secret == "":
		return "", nil
	}
	secret = strings.TrimSpace(strings.TrimPrefix(secret, "\ufeff"))
	if user, password, _ := strings.Cut(secret, ":"); user == "" || password == "" || strings.ContainsAny(secret, "\r\n\x00") {
		return "", fmt.Errorf("%s must be one line of UTF-8, as user:password", source)
	}
	return secret, nil
}
