package stacktest

import (
	"context"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
)

// Demo publishes the demo's fleet as it is at its start, and waits until it can be queried.
func (s *Stack) Demo() {
	s.Helper()
	fleet, err := simulate.NewFleet(s.TempDir())
	s.Must(err)
	ctx, stop := context.WithCancel(s.Context())
	defer stop()
	if err := fleet.Run(ctx, s.NATS, "test", func() error {
		stop()
		return nil
	}); ctx.Err() == nil {
		s.Fatal("run the demo's fleet:", err)
	}
	s.Wait()
}
