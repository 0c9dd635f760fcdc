package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof/internal/pgtemp"
)

// A stage is a PostgreSQL with fsync on, where each run gets a fresh database.
type stage struct {
	*pgtemp.Server
	pid       int
	databases int
}

func openStage(ctx context.Context) (*stage, error) {
	pg, err := pgtemp.Start(ctx, pgtemp.Options{Durable: true, Settings: map[string]string{
		"shared_buffers": "1GB", "max_wal_size": "4GB", "max_connections": "200",
	}})
	if err != nil {
		return nil, err
	}
	pidFile, _ := os.ReadFile(filepath.Join(pg.DataDir(), "postmaster.pid"))
	line, _, _ := strings.Cut(string(pidFile), "\n")
	pid, _ := strconv.Atoi(line) // It only serves to read CPU time.
	return &stage{Server: pg, pid: pid}, nil
}

func (s *stage) admin(ctx context.Context, sql string) error {
	conn, err := pgx.Connect(ctx, s.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

// A setup is one contender under one load.
type setup struct {
	contender string
	workload
	delay    time.Duration
	replicas int
}

// A run is a setup that is ready to be measured.
type run struct {
	setup
	stage   *stage
	db      *pgx.Conn // direct, for the checks
	servers []*server
	sender  *sender
	undo    []func()
}

func (s *stage) start(ctx context.Context, set setup) (_ *run, err error) {
	r := &run{setup: set, stage: s, sender: newSender(set.workload)}
	defer func() {
		if err != nil {
			r.close()
		}
	}()
	s.databases++
	name := fmt.Sprint("run_", s.databases)
	if err := s.admin(ctx, "create database "+name); err != nil {
		return nil, err
	}
	r.undo = append(r.undo, func() { _ = s.admin(ctx, "drop database "+name+" with (force)") })
	u, err := url.Parse(s.URL())
	if err != nil {
		return nil, err
	}
	u.Path = name
	if r.db, err = pgx.Connect(ctx, u.String()); err != nil {
		return nil, err
	}
	r.undo = append(r.undo, func() { r.db.Close(ctx) })
	_, err = r.db.Exec(ctx, benchSchema+fmt.Sprintf(`;
		insert into accounts (customer) select 'cus_' || n from generate_series(0, %d) n; analyze accounts`,
		standardLoad.customers-1))
	if err != nil {
		return nil, err
	}

	if set.delay > 0 {
		relay, err := startDelay(u.Host, set.delay)
		if err != nil {
			return nil, err
		}
		r.undo = append(r.undo, func() { relay.Close() })
		u.Host = relay.Addr().String()
	}
	for range max(1, set.replicas) {
		server, err := startServer(ctx, set.contender, u.String())
		if err != nil {
			return nil, err
		}
		r.servers, r.undo = append(r.servers, server), append(r.undo, server.stop)
	}
	_, err = r.measure(ctx, 400*time.Millisecond) // Opens connections and prepares statements.
	return r, err
}

func (r *run) close() {
	for _, undo := range slices.Backward(r.undo) {
		undo()
	}
}

// A measurement is one period of load, and the wait for its last effect.
type measurement struct {
	Events      int     `json:"events"`
	Acks        float64 `json:"acks_per_s"`
	Effects     float64 `json:"effects_per_s"`
	P50         float64 `json:"p50_ms"`
	P99         float64 `json:"p99_ms"`
	ServerCPU   float64 `json:"server_cpu_us"` // for each event
	DatabaseCPU float64 `json:"database_cpu_us"`
	PeakMB      float64 `json:"peak_mb"` // of one server
}

func (r *run) measure(ctx context.Context, d time.Duration) (m measurement, err error) {
	serverCPU := func() (total time.Duration) {
		for _, s := range r.servers {
			total += cpuTime(s.cmd.Process.Pid)
		}
		return total
	}
	serverBefore, databaseBefore, started := serverCPU(), cpuTime(r.stage.pid), time.Now()
	times, err := r.sender.send(ctx, r.servers, d)
	if err != nil || len(times) == 0 {
		return m, errors.Join(fmt.Errorf("%s took no load", r.contender), err)
	}
	n := float64(len(times))
	m.Events, m.Acks = len(times), n/time.Since(started).Seconds()
	if r.contender != "ceiling" {
		if err := r.awaitBalances(ctx); err != nil {
			return m, fmt.Errorf("%s: %w", r.contender, err)
		}
		m.Effects = n / time.Since(started).Seconds()
	}
	slices.Sort(times)
	m.P50, m.P99 = times[len(times)/2].Seconds()*1000, times[len(times)*99/100].Seconds()*1000
	m.ServerCPU = float64((serverCPU() - serverBefore).Microseconds()) / n
	m.DatabaseCPU = float64((cpuTime(r.stage.pid) - databaseBefore).Microseconds()) / n
	m.PeakMB = memoryMB(r.servers[0].cmd.Process.Pid, "VmHWM")
	return m, nil
}

// awaitBalances waits for the last effect, and then checks every customer.
func (r *run) awaitBalances(ctx context.Context) error {
	want := make([]int64, r.customers)
	var total, before int64
	for i := range want {
		want[i] = r.sender.credits[i].Load()
		total += want[i]
	}
	for moved := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		var got int64
		if err := r.db.QueryRow(ctx, `select sum(credits) from accounts`).Scan(&got); err != nil {
			return err
		}
		if got != before {
			before, moved = got, time.Now()
		}
		if got >= total || time.Since(moved) > time.Minute {
			break
		}
	}
	var wrong int
	err := r.db.QueryRow(ctx, `
		select count(*) from accounts left join unnest($1::bigint[]) with ordinality w (want, n) on customer = 'cus_' || n - 1
		where credits <> coalesce(want, 0)`, want).Scan(&wrong)
	if err == nil && wrong > 0 {
		err = fmt.Errorf("%d balances are wrong", wrong)
	}
	return err
}

// once measures a setup on fresh tables.
func (s *stage) once(ctx context.Context, set setup, d time.Duration) (measurement, error) {
	r, err := s.start(ctx, set)
	if err != nil {
		return measurement{}, err
	}
	defer r.close()
	return r.measure(ctx, d)
}
