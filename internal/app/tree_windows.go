package app

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// CanFreeze says whether Freeze works on this system.
const CanFreeze = false

// A tree is a shell and its descendants.
type tree struct{ leader *os.Process }

func startTree(cmd *exec.Cmd, _ *os.File) (*tree, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &tree{cmd.Process}, nil
}

func (t *tree) kill() {
	// The handle keeps the id from being reused; there is none once the shell is reaped.
	_ = t.leader.WithHandle(func(uintptr) {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(t.leader.Pid)).Run()
	})
	_ = t.leader.Kill()
}

func (*tree) freeze() error { return errors.ErrUnsupported }
func (*tree) thaw()         {}
