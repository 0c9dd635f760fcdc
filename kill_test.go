package tillproof_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/postgres"
)

const (
	victimDatabase = "TILLPROOF_TEST_VICTIM"
	killed         = 42 // the victim's exit code
)

// victim is a process that drains the queue, and dies in the middle of evt_poison.
// Other events are slow enough to be running then, if they were claimed with it.
func victim(url string) {
	pool, err := pgxpool.New(context.Background(), url+"&pool_max_conns=16")
	if err != nil {
		log.Fatal(err)
	}
	rt, err := tillproof.New(postgres.New(pool), tillproof.Config{
		Mode: tillproof.TestMode, Tuning: tillproof.Tuning{MaxAttempts: 4, Lease: time.Minute},
	})
	if err != nil {
		log.Fatal(err)
	}
	rt.On("paid", func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
		err := recordEvent(ctx, tx, e)
		if e.ID == "evt_poison" {
			os.Exit(killed)
		}
		time.Sleep(100 * time.Millisecond)
		return err
	})
	if err := rt.Drain(context.Background()); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

// runVictim reports whether the victim died, once its connections are gone.
func (s *shop) runVictim() bool {
	cmd := exec.CommandContext(s.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), victimDatabase+"="+s.url+"&application_name=victim")
	out, err := cmd.CombinedOutput()
	exit, died := errors.AsType[*exec.ExitError](err)
	if err != nil && (!died || exit.ExitCode() != killed) {
		s.Fatalf("%v: %s", err, out)
	}
	s.await(0, "pg_stat_activity where application_name = 'victim' and datname = current_database()")
	return died
}

func TestWorkThatKillsItsProcessIsParkedAlone(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tillproof.Config{Inbox: true})
	rt.On("paid", recordEvent)
	s.deliver(rt, paid("evt_poison"), 200)
	for i := range 3 {
		s.deliver(rt, paid(fmt.Sprint("evt_", i)), 200)
	}
	deaths := 0
	for ; deaths < 10 && s.runVictim(); deaths++ {
		s.exec(`update tillproof.work set run_at = run_at - interval '1 minute'`)
	}
	if deaths != 4 {
		t.Errorf("the process died %d times, want 4", deaths)
	}
	s.want(1, queue)
	s.want(1, queue+" and parked and key = 'evt_poison' and error like '%died%'")
	s.want(3, "effects")
}

func TestARedeliveryTakesOverFromADeadProcess(t *testing.T) {
	s := newShop(t)
	inbox, inline := s.runtime(tillproof.Config{Inbox: true}), s.runtime(tillproof.Config{})
	inbox.On("paid", recordEvent)
	inline.On("paid", recordEvent)
	s.deliver(inbox, paid("evt_poison"), 200)
	if !s.runVictim() {
		t.Fatal("the process lived")
	}
	s.want(0, "effects")
	answer := postAsync(inline, paid("evt_poison"))
	s.expire()
	s.answered(answer, 200)
	s.want(1, "effects")
}
