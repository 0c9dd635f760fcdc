package postgres

import (
	"context"
	"embed"
	"fmt"
	"strings"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// A Migration is one step of the schema.
type Migration struct {
	Version int // from 1
	Name    string
	SQL     string // to run in one transaction; it records its own version
}

const createVersions = `create schema if not exists tillproof;

create table tillproof.migrations (
    version    integer primary key,
    applied_at timestamptz not null default now()
);

`

// Migrations lists the schema's steps in order, for use with another tool.
func Migrations() []Migration {
	files, _ := migrationFiles.ReadDir("migrations") // Embedded files cannot fail.
	migrations := make([]Migration, len(files))
	for i, file := range files {
		sql, _ := migrationFiles.ReadFile("migrations/" + file.Name())
		migrations[i] = Migration{
			Version: i + 1,
			Name:    strings.TrimSuffix(file.Name(), ".sql"),
			SQL:     fmt.Sprintf("%s\ninsert into tillproof.migrations (version) values (%d);\n", sql, i+1),
		}
	}
	migrations[0].SQL = createVersions + migrations[0].SQL
	return migrations
}

const selectVersion = `select coalesce(max(version), 0) from tillproof.migrations`

// Migrate applies the migrations that the database lacks, all or none. Every
// replica may call it as it starts.
func (s *Store[Tx]) Migrate(ctx context.Context) error {
	lock := stmt(`select pg_advisory_xact_lock(hashtextextended('tillproof.migrations', 0))`)
	err := s.db.transact(ctx, false, lock, func(tx Tx) (statement, error) {
		// Not to_regclass: its cache can predate the wait for the lock.
		var started bool
		var version int
		err := s.db.runIn(ctx, tx, stmt(`
			select exists (select from pg_tables where schemaname = 'tillproof' and tablename = 'migrations')`).into(&started))
		if err == nil && started {
			err = s.db.runIn(ctx, tx, stmt(selectVersion).into(&version))
		}
		if err != nil {
			return statement{}, err
		}
		for _, m := range Migrations() {
			if m.Version <= version {
				continue
			}
			if err := s.db.runIn(ctx, tx, stmt(m.SQL)); err != nil {
				return statement{}, fmt.Errorf("%s: %w", m.Name, err)
			}
		}
		return stmt(`select 1`), nil
	})
	if err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	return nil
}

// CheckSchema returns [ErrNotMigrated] if a migration is missing.
func (s *Store[Tx]) CheckSchema(ctx context.Context) error {
	var version int
	if err := s.db.run(ctx, stmt(selectVersion).into(&version)); err != nil {
		return err
	}
	if version < len(Migrations()) {
		return ErrNotMigrated
	}
	return nil
}
