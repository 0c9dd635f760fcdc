//go:build unix

package app

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/tillproof/tillproof/internal/tether"
)

// CanFreeze says whether Freeze works on this system.
const CanFreeze = true

// patience is how long a signal may take to have its effect.
const patience = 30 * time.Second

// A tree is a shell's process group, and the processes that left the group but
// can still be traced to it.
type tree struct {
	leader  int
	output  os.FileInfo // the pipe that they inherit
	known   map[int]bool
	release func()
}

// A proc is a living process.
type proc struct {
	pid, parent, group, session int
	state                       byte
}

func startTree(cmd *exec.Cmd, output *os.File) (*tree, error) {
	info, err := output.Stat()
	if err != nil {
		return nil, err
	}
	// A new session is a new group too, and one that no prompt can make wait for the terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t := &tree{leader: cmd.Process.Pid, output: info, release: func() {}}
	release, err := tether.Tie(`kill -s KILL -- "-$1"`, strconv.Itoa(t.leader))
	if err != nil {
		t.kill()
		_ = cmd.Wait()
		return nil, err
	}
	t.release = release
	return t, nil
}

func (t *tree) kill() {
	defer t.release()
	// Stopped parents still show whose children are whose.
	_ = syscall.Kill(-t.leader, syscall.SIGSTOP)
	_ = t.signalUntil(syscall.SIGKILL, func(proc) bool { return false })
}

func (t *tree) freeze() error {
	_ = syscall.Kill(-t.leader, syscall.SIGSTOP)
	err := t.signalUntil(syscall.SIGSTOP, proc.stopped)
	if err != nil {
		t.thaw()
	}
	return err
}

func (t *tree) thaw() {
	_ = syscall.Kill(-t.leader, syscall.SIGCONT)
	for pid := range t.known {
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
	t.known = nil // Now they may exit, and their ids go to strangers.
}

// signalUntil signals the tree until each process in it is done or dead.
func (t *tree) signalUntil(signal syscall.Signal, done func(proc) bool) error {
	for began := time.Now(); time.Since(began) < patience; time.Sleep(time.Millisecond + time.Since(began)/10) {
		members, err := t.members()
		_ = syscall.Kill(-t.leader, signal)
		if members = slices.DeleteFunc(members, done); len(members) == 0 {
			return err
		}
		for _, p := range members {
			_ = syscall.Kill(p.pid, signal)
		}
	}
	return errors.New("a process of the app does not react to signals")
}

func (t *tree) members() ([]proc, error) {
	all, err := processes()
	children := map[int][]proc{}
	var members []proc
	for _, p := range all {
		if p.group == t.leader || p.session == t.leader || t.known[p.pid] || p.writesTo(t.output) {
			members = append(members, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	t.known = map[int]bool{}
	for i := 0; i < len(members); i++ {
		t.known[members[i].pid] = true
		members = append(members, children[members[i].pid]...)
	}
	return members, err
}
