// Package gate keeps a read that hangs from stalling its caller. A read of sysfs, of
// /proc or of a network file system can block in the kernel, where nothing cancels it.
package gate

import (
	"errors"
	"fmt"
	"time"
)

// ErrHung means that a read has not returned yet.
var ErrHung = errors.New("the read hangs")

// A Gate lets one read be under way at a time, so a hung source costs one thread for good.
// The zero value is ready. It is not for concurrent use.
type Gate[T any] struct {
	pending chan result[T]
}

type result[T any] struct {
	value T
	err   error
}

// Now is Do for a reading that holds only at its instant: the result of one that hung is thrown away.
func (g *Gate[T]) Now(timeout time.Duration, read func() (T, error)) (T, error) {
	if len(g.pending) > 0 {
		g.pending = nil
	}
	return g.Do(timeout, read)
}

// Do runs read and waits for it, at most until the timeout. After ErrHung, later calls
// start nothing and do not wait: they return ErrHung until that read's result is there.
// Since read may outlive the call, it must not touch the caller's state.
func (g *Gate[T]) Do(timeout time.Duration, read func() (T, error)) (value T, err error) {
	if g.pending == nil {
		done := make(chan result[T], 1)
		g.pending = done
		go func() {
			var r result[T]
			defer func() {
				if fault := recover(); fault != nil {
					r.err = fmt.Errorf("the reader failed: %v", fault)
				}
				done <- r
			}()
			r.value, r.err = read()
		}()
	} else if len(g.pending) == 0 {
		return value, ErrHung
	}

	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case r := <-g.pending:
		g.pending = nil
		return r.value, r.err
	case <-timer.C:
		return value, ErrHung
	}
}
