package app

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// born is when this process started. Nothing older can be the app's.
var born = sync.OnceValue(func() int { return readStat("/proc/self").number(startTime) })

func processes() ([]proc, error) {
	entries, err := os.ReadDir("/proc")
	var all []proc
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		s := readStat("/proc/" + entry.Name())
		// A zombie's files stay open until its last thread is gone.
		if s == nil || s.number(startTime) < born() || s[state] == "Z" && s.number(threads) <= 1 {
			continue
		}
		all = append(all, proc{pid, s.number(parent), s.number(group), s.number(session), s[state][0]})
	}
	return all, err
}

// stopped looks at each thread, since they stop one by one. One that waits in
// the kernel (D) stops before it runs the app's code again.
func (p proc) stopped() bool {
	tasks, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", p.pid))
	for _, task := range tasks {
		if s := readStat(task); s != nil && (s[state] == "R" || s[state] == "S") {
			return false
		}
	}
	return p.state != 'R' && p.state != 'S'
}

// writesTo finds a daemon that has lost its parent and left the session.
func (p proc) writesTo(pipe os.FileInfo) bool {
	target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/1", p.pid))
	return target == fmt.Sprintf("pipe:[%d]", pipe.Sys().(*syscall.Stat_t).Ino)
}

// A stat has the fields of proc_pid_stat(5) that follow the command's name.
type stat []string

const state, parent, group, session, threads, startTime = 0, 1, 2, 3, 17, 19

// readStat returns nil for a process that is gone.
func readStat(dir string) stat {
	data, _ := os.ReadFile(dir + "/stat")
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) <= startTime {
		return nil
	}
	return fields
}

func (s stat) number(field int) (n int) {
	if s != nil {
		n, _ = strconv.Atoi(s[field])
	}
	return n
}
