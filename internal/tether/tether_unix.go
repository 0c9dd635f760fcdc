//go:build unix

package tether

import (
	"fmt"
	"os/exec"
	"sync"
	"syscall"
)

// Tie arranges for the shell script, given args as $1 and up, to run when this
// process ends, unless release is called first.
func Tie(script string, args ...string) (release func(), err error) {
	// The kernel closes the pipe however we die, and that ends the read.
	guard := exec.Command("/bin/sh", append([]string{"-c", "trap '' HUP INT TERM; read _; " + script, "tillproof-tether"}, args...)...)
	guard.Dir = "/"
	guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Out of reach of signals to our group.
	if _, err := guard.StdinPipe(); err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, fmt.Errorf("start the clean-up guard: %w", err)
	}
	return sync.OnceFunc(func() {
		_ = guard.Process.Kill()
		_ = guard.Wait()
	}), nil
}
