// Package app starts, freezes and kills the app under test, and runs its other commands.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	defaultStartTimeout = 2 * time.Minute
	// How many starts in a row may fail before we give up on an app that once ran.
	maxFailedStarts = 10
)

type Spec struct {
	Command, Dir string
	// Env gives the whole environment of each start.
	Env func(port int) []string
	// StartTimeout bounds the wait for a first HTTP answer. The default is two minutes.
	StartTimeout time.Duration
	// Output, if set, gets a copy of what the app prints.
	Output io.Writer
}

// A Process is one instance of the app, kept running until Close.
type Process struct {
	spec    Spec
	output  tail
	stop    context.CancelFunc
	stopped chan struct{}

	mu      sync.Mutex
	port    *port
	url     string
	job     *job
	killed  bool // The job was ended by Kill.
	ready   bool
	exits   int
	err     error         // why it will not run again
	changed chan struct{} // closed when ready or err is set
}

// Start runs the command through sh, on a free loopback port, and again
// whenever it exits. It gives up on an app that never answered or keeps
// dying before it answers.
func Start(spec Spec) (*Process, error) {
	if spec.StartTimeout == 0 {
		spec.StartTimeout = defaultStartTimeout
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &Process{spec: spec, stop: stop, stopped: make(chan struct{}), changed: make(chan struct{})}
	if err := p.launch(); err != nil {
		stop()
		p.port.release()
		return nil, err
	}
	go func() {
		defer close(p.stopped)
		err := p.supervise(ctx)
		p.port.release()
		p.announce(func() { p.ready, p.err = false, err })
	}()
	return p, nil
}

// URL is where the app listens. It changes only if something else takes its port.
func (p *Process) URL() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.url
}

// Ready waits until the current start has given any HTTP status.
func (p *Process) Ready(ctx context.Context) error {
	for {
		p.mu.Lock()
		ready, err, changed := p.ready, p.err, p.changed
		p.mu.Unlock()
		if ready || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return p.withOutput(fmt.Errorf("the app has not answered at %s: %w", p.URL(), context.Cause(ctx)))
		}
	}
}

// Kill sends SIGKILL to all of the app's processes, and returns when they are
// dead. The restart begins at once.
func (p *Process) Kill() {
	p.mu.Lock()
	j := p.job
	p.killed, p.ready = true, false
	p.mu.Unlock()
	j.kill()
}

// Freeze suspends all of the app's processes, and returns once none runs.
func (p *Process) Freeze() error { return p.current().freeze() }

// Thaw undoes Freeze.
func (p *Process) Thaw() { p.current().thaw() }

// Output is the end of what the app has printed, over all its starts.
func (p *Process) Output() string { return p.output.String() }

// Exits counts the times that the app ended other than by Kill or Close.
func (p *Process) Exits() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.exits
}

// Close kills the app for good.
func (p *Process) Close() {
	p.stop()
	<-p.stopped
}

func (p *Process) current() *job {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.job
}

func (p *Process) announce(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	close(p.changed)
	p.changed = make(chan struct{})
}

// launch starts a job, on the port of the last one if that is free.
func (p *Process) launch() (err error) {
	url := p.URL()
	if p.port == nil || !p.port.free() {
		p.port.release()
		if p.port, err = reservePort(); err != nil {
			return err
		}
		url = p.port.urls()[0]
	}
	var env []string
	if p.spec.Env != nil {
		env = p.spec.Env(p.port.number)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	output := io.MultiWriter(&p.output, cmp.Or(p.spec.Output, io.Discard))
	j, err := startJob(p.spec.Command, p.spec.Dir, env, output, output)
	if err != nil {
		return fmt.Errorf("start the app: %w", err)
	}
	p.job, p.url, p.killed = j, url, false
	return nil
}

// supervise restarts the app, and returns why it no longer does.
func (p *Process) supervise(ctx context.Context) error {
	everAnswered, failedStarts := false, 0
	for {
		j := p.current()
		answered, hung := p.watch(ctx, j)
		p.mu.Lock()
		killed := p.killed
		if p.ready = false; !killed && !hung && ctx.Err() == nil {
			p.exits++
		}
		p.mu.Unlock()
		exit := j.finish()

		switch {
		case ctx.Err() != nil:
			return errors.New("the app was closed")
		case answered:
			everAnswered, failedStarts = true, 0
		case killed:
		case hung:
			return p.withOutput(fmt.Errorf("the app gave no HTTP answer at %s within %v: it must listen on $PORT", p.URL(), p.spec.StartTimeout))
		case !everAnswered && p.port.free():
			if exit == nil {
				exit = errors.New("exit status 0; it must stay in the foreground")
			}
			return p.withOutput(fmt.Errorf("the app ended before it answered on $PORT (%w)", exit))
		default:
			if failedStarts++; failedStarts == maxFailedStarts {
				return p.withOutput(fmt.Errorf("the app keeps ending before it answers: %d times in a row (%s)", failedStarts, j.cmd.ProcessState))
			}
			time.Sleep(time.Duration(failedStarts) * 20 * time.Millisecond)
		}
		if err := p.launch(); err != nil {
			return err
		}
	}
}

// watch follows a job until it exits, ctx ends, or it has taken too long to answer.
func (p *Process) watch(ctx context.Context, j *job) (answered, hung bool) {
	life, end := context.WithCancel(ctx)
	defer end()
	go func() {
		<-j.exited
		end()
	}()
	starting, cancel := context.WithTimeout(life, p.spec.StartTimeout)
	defer cancel()
	url, ok := p.port.await(starting)
	if !ok {
		return false, life.Err() == nil
	}
	p.announce(func() { p.url, p.ready = url, !p.killed })
	<-life.Done()
	return true, false
}

func (p *Process) withOutput(err error) error { return WithOutput(err, p.Output()) }

// WithOutput adds the end of what a command printed to an error about it.
func WithOutput(err error, output string) error {
	const keep = 20
	if output = strings.TrimSpace(output); output == "" {
		return fmt.Errorf("%w\nIt printed nothing", err)
	}
	lines := strings.Split(output[max(0, len(output)-4096):], "\n")
	return fmt.Errorf("%w\nIts last output:\n  %s", err, strings.Join(lines[max(0, len(lines)-keep):], "\n  "))
}
