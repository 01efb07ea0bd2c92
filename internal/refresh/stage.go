package refresh

import (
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

// A stage has a connection of its own, because a commit takes time for every working table that its connection has.
type stage struct {
	queries.Stage
	pool  *pgxpool.Pool
	batch int // in marks
}

func openStage(ctx context.Context, declared queries.Stage, database *pgxpool.Config) (*stage, error) {
	s := &stage{Stage: declared, batch: fullBatch}

	// The working tables last as long as the connection. No vacuum reaches them, so it is renewed every few hours.
	config := database.Copy()
	config.MaxConns = 1
	config.MinConns = 0
	config.MaxConnLifetime = 6 * time.Hour
	config.AfterConnect = s.makeTables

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
