package main

import (
	"context"
	"fmt"
	"io"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/local"
)

// A feed gives a stack its records. It calls ready when other commands may use the stack.
type feed func(ctx context.Context, conn *nats.Conn, ready func() error) error

// runStack runs the local stack for as long as feed runs.
func (s *shared) runStack(ctx context.Context, out io.Writer, config ingest.Config, feed feed) (err error) {
	defer func(asked context.Context) {
		if asked.Err() != nil { // a stop is no failure, whichever step of the start it cut short
			err = nil
		}
	}(ctx)

	stack, err := local.Start(ctx, s.DataDir())
	if err != nil {
		return err
	}
	defer stack.Stop()
	conn, err := bus.Connect(bus.Access{URL: stack.NATSURL()})
	if err != nil {
		return err
	}
	defer conn.Close()

	config.DatabaseURL = stack.DatabaseURL(local.Ingester)
	s.NATS = bus.Access{URL: stack.NATSURL()}
	s.databaseURL = stack.DatabaseURL(local.Reader)
	page, err := stackPage(stack.Address)
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return stack.Wait(ctx) })
	parts.Go(func() error { return ingest.Run(ctx, conn, config) })
	parts.Go(func() error { return page.Run(ctx) })
	parts.Go(func() error {
		defer stop()
		if err := bus.AwaitStreams(ctx, conn); err != nil {
			return err
		}
		return feed(ctx, conn, func() error {
			fmt.Fprintf(out, "gpuledger is up, with its data in %s\n", s.DataDir())
			fmt.Fprintf(out, "Its web page: %s\n", linkFor(out, stack.Address))
			return stack.Announce()
		})
	})
	return parts.Wait()
}
