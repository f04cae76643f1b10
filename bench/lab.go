package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"example.com/zklock/internal/bench"
	"example.com/zklock/internal/ensemble"
)

// lab is the servers under measurement.
type lab struct {
	*options
	dir       string
	zooKeeper *ensemble.Ensemble
	replicas  []replica
	etcd      *etcdCluster // nil while stopped

	saturatingRate float64 // 0 until measured
}

type replica struct {
	*child
	endpoint *bench.Endpoint
}

func (l *lab) start(ctx context.Context) error {
	install, err := ensemble.Find("")
	if err != nil {
		return err
	}
	if l.dir, err = os.MkdirTemp(l.Dir, "zklock-bench-"); err != nil {
		return err
	}
	log.Printf("starting ZooKeeper in %s", l.dir)
	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	l.zooKeeper, err = ensemble.Start(starting, ensemble.Config{
		Install: install, Dir: filepath.Join(l.dir, "zookeeper"), Servers: 3, JVMFlags: strings.Fields(l.JVMFlags),
	})
	if err != nil {
		return err
	}
	return l.addReplica(ctx)
}

func (l *lab) addReplica(ctx context.Context) error {
	addr, err := freeAddr()
	if err != nil {
		return err
	}
	endpoint, err := bench.NewEndpoint(addr, "", nil)
	if err != nil {
		return err
	}
	args := []string{"serve", "--listen", addr, "--zk", strings.Join(l.zooKeeper.Addrs(), ","), "--zk-max-conns", "4096"}
	process, err := startChild(l.dir, fmt.Sprint("replica-", len(l.replicas)+1), l.Zklock, append(args, strings.Fields(l.ServeFlags)...)...)
	if err != nil {
		return err
	}
	l.replicas = append(l.replicas, replica{process, endpoint})
	log.Printf("%s listens on %s", process.name, addr)
	return process.await(ctx, func(ctx context.Context) error {
		return endpoint.Do(ctx, bench.Request{Method: http.MethodGet, Path: "/readyz"}, func(status int, body []byte) error {
			if status != http.StatusOK {
				return fmt.Errorf("/readyz answers %d: %s", status, body)
			}
			return nil
		})
	})
}

// keepReplicas stops all but the first count.
func (l *lab) keepReplicas(count int) {
	for _, r := range l.replicas[count:] {
		r.endpoint.Close()
		r.stop(syscall.SIGTERM)
	}
	l.replicas = l.replicas[:count]
}

// zklock is a target on the first replicas. With two, releases cross over.
func (l *lab) zklock(replicas int) *bench.Zklock {
	target := &bench.Zklock{ReleaseElsewhere: replicas > 1, IdempotencyKeys: l.IdempotencyKeys}
	for _, r := range l.replicas[:replicas] {
		target.Replicas = append(target.Replicas, r.endpoint)
	}
	return target
}

func (l *lab) stopEtcd() {
	if l.etcd != nil {
		l.etcd.stop()
		l.etcd = nil
	}
}

func (l *lab) close() {
	l.stopEtcd()
	l.keepReplicas(0)
	if l.zooKeeper != nil {
		l.zooKeeper.Stop()
	}
	if err := os.RemoveAll(l.dir); err != nil {
		log.Print(err)
	}
}
