// Package demangler turns C++ symbols into readable names, in bounded time.
//
// A name of a few hundred bytes can take years to demangle, and a goroutine cannot be stopped. So the work is done
// in a child process, which ends itself over such a name. Whatever cannot be demangled in time stays as it is.
package demangler

import (
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Time is counted in microseconds. A name has some for free, in step with its length, which covers any real one.
// What it takes beyond that comes out of a budget for its sender and one for all, so many slow names gain nothing.
const (
	freeTime        = 200 * time.Microsecond
	freeTimePerByte = 2 * time.Microsecond

	senderBurst, senderPerSecond = 1_000_000, 10_000
	allBurst, allPerSecond       = 5_000_000, 100_000
)

// A Demangler is ready for use at its zero value, from any goroutine.
type Demangler struct {
	mu      sync.Mutex
	child   *child
	all     *rate.Limiter
	senders map[string]*rate.Limiter // those that have had a slow name

	// Each of a job's hosts sends the same names.
	known      map[string]string
	knownBytes int
}

// maxKnownBytes is how much is remembered. Past it, all is forgotten.
const maxKnownBytes = 8 << 20

var errNoTime = errors.New("too much time has gone on slow names")

// Name returns the symbol's readable name. It returns the symbol if that has none, and with an error.
func (d *Demangler) Name(sender, symbol string) (string, error) {
	if !strings.HasPrefix(symbol, "_") { // as all mangled names do
		return symbol, nil
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if name, isKnown := d.known[symbol]; isKnown {
		return name, nil
	}
	if isSpent(d.all) || isSpent(d.senders[sender]) {
		return symbol, errNoTime
	}

	result, err := d.ask(symbol)
	if err != nil {
		result = answer{Name: symbol, Took: 2 * nameLimit} // with the cost of the next child
	} else {
		d.remember(symbol, result.Name)
	}
	if over := result.Took - freeTime - time.Duration(len(symbol))*freeTimePerByte; over > 0 {
		d.charge(sender, over)
	}
	return result.Name, err
}

func (d *Demangler) remember(symbol, name string) {
	if d.known == nil || d.knownBytes > maxKnownBytes {
		d.known, d.knownBytes = map[string]string{}, 0
	}
	d.known[symbol] = name
	d.knownBytes += len(symbol) + len(name)
}

func isSpent(budget *rate.Limiter) bool { return budget != nil && budget.Tokens() <= 0 }

func (d *Demangler) charge(sender string, over time.Duration) {
	if d.all == nil {
		d.all = rate.NewLimiter(allPerSecond, allBurst)
		d.senders = map[string]*rate.Limiter{}
	}
	if d.senders[sender] == nil {
		d.senders[sender] = rate.NewLimiter(senderPerSecond, senderBurst)
	}

	now := time.Now()
	d.all.ReserveN(now, int(over.Microseconds()))
	d.senders[sender].ReserveN(now, int(over.Microseconds()))
}

func (d *Demangler) ask(symbol string) (result answer, err error) {
	if d.child == nil {
		if d.child, err = startChild(); err != nil {
			return result, err
		}
	}

	result, err = d.child.ask(symbol)
	if err != nil {
		d.child.stop()
		d.child = nil
	}
	return result, err
}

// Close ends the child, if there is one.
func (d *Demangler) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.child != nil {
		d.child.stop()
		d.child = nil
	}
}
