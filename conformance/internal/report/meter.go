package report

import (
	"fmt"
	"io"
	"sync"
	"time"

	"charm.land/lipgloss/v2"
)

const clearLine = "\r\x1b[K"

// A Meter shows progress: on a terminal as one live line, elsewhere as a plain line for each stage
// and every ten seconds.
type Meter struct {
	w     io.Writer
	live  bool
	start time.Time
	done  chan struct{}
	drawn sync.WaitGroup

	mu   sync.Mutex
	now  Progress
	told map[string]bool
	last time.Time // of a plain line
}

// NewMeter returns a meter that runs until Stop.
func NewMeter(w io.Writer) *Meter {
	m := &Meter{w: w, live: terminalWidth(w) > 0, start: time.Now(), done: make(chan struct{}), told: map[string]bool{}}
	if m.live {
		m.drawn.Go(m.animate)
	}
	return m
}

// Update is safe for concurrent use.
func (m *Meter) Update(p Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.now = p
	if !m.live && (!m.told[p.Stage] || time.Since(m.last) > 10*time.Second) {
		m.told[p.Stage], m.last = true, time.Now()
		fmt.Fprintln(m.w, m.line())
	}
}

// Stop removes the live line.
func (m *Meter) Stop() {
	close(m.done)
	m.drawn.Wait()
}

func (m *Meter) animate() {
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for frame := 0; ; frame++ {
		select {
		case <-m.done:
			fmt.Fprint(m.w, clearLine)
			return
		case <-ticker.C:
		}
		m.mu.Lock()
		line := string(spinner[frame%len(spinner)]) + " " + m.line()
		m.mu.Unlock()
		// A line that wrapped could not be cleared.
		fmt.Fprint(m.w, clearLine+lipgloss.NewStyle().MaxWidth(terminalWidth(m.w)-1).Render(line))
	}
}

func (m *Meter) line() string {
	line := fmt.Sprintf("[%3.0fs] %s", time.Since(m.start).Seconds(), oneLine(m.now.Stage))
	if m.now.Total > 0 {
		line += fmt.Sprintf(" (%d/%d)", m.now.Done, m.now.Total)
	}
	return line
}
