package app

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// forking is held while a process is started.
var forking sync.Mutex

// A job is one run of a shell script, with every process that comes of it.
type job struct {
	cmd    *exec.Cmd
	exited chan struct{} // closed when the shell has ended
	err    error         // how it ended

	pipes  []*os.File
	copies sync.WaitGroup

	mu   sync.Mutex
	tree *tree // nil once all are dead
}

func startJob(script, dir string, env []string, stdout, stderr io.Writer) (_ *job, err error) {
	// Start would blame a missing folder on the shell.
	if _, err := os.Stat(cmp.Or(dir, ".")); err != nil {
		return nil, err
	}
	j := &job{cmd: exec.Command("sh", "-c", script), exited: make(chan struct{})}
	j.cmd.Dir, j.cmd.Env = dir, env

	// With pipes of our own, Wait does not wait for children that keep them open.
	writers := []io.Writer{stdout, stderr}
	if stdout == stderr {
		writers = writers[:1]
	}
	var ends []*os.File
	for _, writer := range writers {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer w.Close()
		j.pipes, ends = append(j.pipes, r), append(ends, w)
		j.copies.Go(func() {
			defer r.Close()
			_, _ = io.Copy(writer, r)
		})
	}
	j.cmd.Stdout, j.cmd.Stderr = ends[0], ends[len(ends)-1]

	forking.Lock()
	j.tree, err = startTree(j.cmd, ends[0])
	forking.Unlock()
	if err != nil {
		return nil, err
	}
	go func() {
		j.err = j.cmd.Wait()
		close(j.exited)
	}()
	return j, nil
}

// kill returns when all of the job's processes are dead.
func (j *job) kill() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.tree != nil {
		j.tree.kill()
		j.tree = nil
	}
}

// finish kills what is left, collects the last output and returns how the shell ended.
func (j *job) finish() error {
	j.kill()
	<-j.exited
	// A process that got away may hold a pipe open for ever.
	giveUp := time.AfterFunc(5*time.Second, func() {
		for _, r := range j.pipes {
			r.Close()
		}
	})
	defer giveUp.Stop()
	j.copies.Wait()
	return j.err
}

func (j *job) freeze() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.tree == nil {
		return os.ErrProcessDone
	}
	return j.tree.freeze()
}

func (j *job) thaw() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.tree != nil {
		j.tree.thaw()
	}
}
