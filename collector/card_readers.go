package collector

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gpuledger/gpuledger/collector/internal/gate"
	"github.com/gpuledger/gpuledger/collector/internal/kfd"
)

// cardReaders gives each card a gate of its own, so one that hangs, as in a reset, leaves the others readable.
type cardReaders[T any] struct{ gates map[string]*gate.Gate[T] }

// read asks all cards at once. A hive resets as one, and their waits must not add up.
func (c *cardReaders[T]) read(hardware *kfd.Snapshot, timeout time.Duration, ask func(card int) T) ([]T, error) {
	if c.gates == nil {
		c.gates = map[string]*gate.Gate[T]{}
	}

	answers := make([]T, len(hardware.CardDirs))
	problems := make([]error, len(answers))
	var readers sync.WaitGroup
	for i, dir := range hardware.CardDirs {
		cardGate := cmp.Or(c.gates[dir], new(gate.Gate[T]))
		c.gates[dir] = cardGate
		readers.Go(func() {
			var err error
			answers[i], err = cardGate.Now(timeout, func() (T, error) { return ask(i), nil })
			if err != nil {
				problems[i] = fmt.Errorf("%s: %w", dir, err)
			}
		})
	}
	readers.Wait()
	return answers, errors.Join(problems...)
}
