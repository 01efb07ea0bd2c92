package refresh

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/gpuledger/gpuledger/migrations"
	"github.com/gpuledger/gpuledger/queries"

	_ "embed" // for the statement
)

//go:embed analyze.sql
var analyzeSQL string

// A stage has connections of its own, because a commit takes time for every working table that its connection has.
type stage struct {
	queries.Stage
	pool    *pgxpool.Pool
	workers int
	batch   int                 // in marks
	needs   map[string][]string // by the step's name
}

func openStage(ctx context.Context, declared queries.Stage, settings Config) (*stage, error) {
	s := &stage{Stage: declared, workers: 1, batch: fullBatch, needs: map[string][]string{}}
	if s.IsShared {
		s.workers = settings.Workers
	}
	for _, step := range s.Steps {
		s.needs[step.Name] = step.Needs()
	}

	// The working tables last as long as the connection. No vacuum reaches them, so it is renewed every few hours.
	config := settings.Database.Copy()
	config.MaxConns = int32(s.workers)
	config.MinConns = 0
	config.MaxConnLifetime = 6 * time.Hour
	config.AfterConnect = s.makeTables
	names := config.ConnConfig.RuntimeParams
	names["application_name"] = cmp.Or(names["application_name"], "gpuledger") + " " + s.Name

	var err error
	s.pool, err = pgxpool.NewWithConfig(ctx, config)
	return s, err
}

func (s *stage) makeTables(ctx context.Context, conn *pgx.Conn) error {
	if err := migrations.Check(ctx, conn); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, s.Tables.SQL); err != nil {
		return fmt.Errorf("%s: %w", s.Tables.Name, err)
	}

	_, err := conn.Exec(ctx, analyzeSQL)
	return err
}

func (s *stage) items() int { return max(s.batch/marksPerItem, 1) }

// size is the most that a turn takes off the queue. The shared stages take jobs or hosts.
func (s *stage) size() int {
	if s.IsShared {
		return s.items()
	}
	return s.batch
}
