//go:build unix

package supervise

import (
	"errors"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// childrenOf lists the children that a process has now.
func childrenOf(parent int) map[processID]bool {
	children := map[processID]bool{}
	for _, p := range processTable() {
		if p.parent == parent {
			children[p.processID] = true
		}
	}
	return children
}

// members lists the job's processes, where the system shows them. Each descends
// from a child of ours, because we adopt the job's orphans. An orphan in our
// own group comes from one of otherChildren.
func (g *group) members(s scope) []process {
	self, own := os.Getpid(), ownGroup()
	session, _ := unix.Getsid(0) // This cannot fail for this process.
	members := withDescendants(processTable(), func(p process) bool {
		return p.parent == self && p.group != own && !g.otherChildren[p.processID]
	})
	return slices.DeleteFunc(members, func(p process) bool { return s == withoutDaemons && p.session != session })
}

func (g *group) empty(s scope) bool {
	g.gone = g.gone || errors.Is(syscall.Kill(-g.id, 0), syscall.ESRCH)
	return g.gone && len(g.members(s)) == 0
}

func (g *group) describe(s scope) string {
	if members := g.members(s); len(members) > 0 {
		return describeProcesses(members)
	}
	return "the command's process group"
}

// terminate sends TERM to whatever has not had one, since many tools take a
// second as an order to drop their cleaning up. A process outside the group gets
// its TERM once it is an orphan, because until then its parent may pass one on.
func (g *group) terminate(s scope) {
	if !g.terminated {
		g.askToEnd(syscall.SIGTERM)
	}
	for _, p := range g.members(s) {
		if p.group != g.id && p.parent == os.Getpid() && !g.terminatedOrphans[p.processID] {
			g.terminatedOrphans[p.processID] = true
			_ = syscall.Kill(p.pid, syscall.SIGTERM)
			_ = syscall.Kill(p.pid, syscall.SIGCONT)
		}
	}
}

func (g *group) kill(s scope) {
	g.signal(syscall.SIGKILL)
	for _, p := range g.members(s) {
		_ = syscall.Kill(p.pid, syscall.SIGKILL) // Whether it worked is for empty to tell.
	}
}
