//go:build unix && !linux

package app

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

func processes() ([]proc, error) {
	table, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "state=").Output()
	var all []proc
	for line := range strings.Lines(string(table)) {
		var p proc
		var state string
		if _, err := fmt.Sscan(line, &p.pid, &p.parent, &p.group, &state); err == nil && state[0] != 'Z' {
			p.state = state[0]
			all = append(all, p)
		}
	}
	return all, err
}

func (p proc) stopped() bool { return p.state == 'T' }

// writesTo cannot be told without /proc.
func (proc) writesTo(os.FileInfo) bool { return false }
