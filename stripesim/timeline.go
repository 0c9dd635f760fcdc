package stripesim

// backdating is how many seconds ago a story starts. It leaves room for each event to have a
// second of its own without running into the future.
const backdating = 600

// A timeline dates and keeps the events of one buyer.
type timeline struct {
	events []*Event
	last   int64 // created of the latest event
	readAt int64 // when an app last read any of this buyer's objects
	tie    bool
	tiedAt int64
}

// clock is the time of a timeline's next event. An app that has read Stripe may take its own
// clock as the date of what it read, so later changes must be dated after that.
func (s *Sim) clock(t *timeline) int64 {
	if t.tiedAt != 0 {
		return t.tiedAt
	}
	start := s.now()
	if s.cause == nil {
		start -= backdating
	}
	return max(start, t.last+1, t.readAt+1, s.listedAt+1)
}

func (t *timeline) record(e *Event) {
	t.last = e.created
	if t.tie {
		t.tiedAt = e.created
	}
	t.events = append(t.events, e)
}

// Tie makes a customer's next events share one created second, until it is turned off.
func (s *Sim) Tie(customer string, on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.objects[customer]; o != nil {
		t := o.head().timeline
		t.tie, t.tiedAt = on, 0
	}
}
