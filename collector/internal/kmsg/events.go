package kmsg

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gpuledger/gpuledger/schema"
)

// Every pattern is anchored, since a line can quote the name of a process, which its user chooses.
var (
	// Older drivers name no card for a ring's timeout.
	prefix = regexp.MustCompile(`^(?:amdgpu ([0-9a-f]{4,8}):([0-9a-f]{2}):([0-9a-f]{2})\.[0-7]: ` +
		`(?:amdgpu: |\[drm\] )?|\[drm:amdgpu_job_timedout \[amdgpu\]\] )(?:\*ERROR\* )?(?:\{\d+\})? *(.*)$`)

	pageFault   = regexp.MustCompile(`^\[(\w{1,16})\] (retry |no-retry )?page fault \(src_id:[^,]*(?:, (.*))?$`)
	ringTimeout = regexp.MustCompile(`^ring ([\w.]{1,24}) timeout, `)
	resetEnd    = regexp.MustCompile(`^GPU reset\(\d+\) (succeeded|failed)`)
	// The driver repeats its totals at each reading of a counter, so only what it calls new is an event.
	newErrors = regexp.MustCompile(`^(?:socket: \d+, die: \d+,? )?(\d{1,15}) new ` +
		`(correctable|uncorrectable|deferred) hardware errors detected in (\w{1,24}) block`)

	// A name has at most 15 bytes, so it cannot also hold another pid and the words around it.
	process = regexp.MustCompile(`^(?:for process|in process|Process information: process|Process) ` +
		name + ` pid (\d{1,7}) thread ` + name + ` pid \d+\)?$`)
	address = regexp.MustCompile(`^in page starting at address (0x[0-9a-f]{1,16}) `)
)

// The kernel writes a byte that cannot be printed, and a backslash, as \xNN.
const name = `(?:[^\\]|\\x[0-9a-f]{2}){0,15}`

// Events gathers the events in a run of records. The zero value is ready.
type Events struct {
	found []schema.CardEvent
	// open has, for each card, the place in found of the event that its next lines may say more of.
	open map[string]int
}

// Add looks at a record that was logged at the given uptime.
func (e *Events) Add(record Record, at time.Duration) {
	if !bytes.Contains(record.Text[:min(len(record.Text), 12)], []byte("amdgpu")) {
		return
	}
	line := prefix.FindStringSubmatch(string(record.Text))
	if line == nil {
		return
	}
	card, message := line[1]+line[2]+line[3], line[4]

	event, isEvent := eventOf(message)
	if !isEvent {
		if i, isOpen := e.open[card]; isOpen && record.Sequence-e.found[i].Sequence < 64 {
			addDetail(&e.found[i], message)
		}
		return
	}

	event.Sequence, event.AtNS = record.Sequence, int64(at)
	if card != "" {
		event.Domain, event.LocationID = new(hex(line[1])), new(hex(line[2])<<8|hex(line[3])<<3)
	}
	if e.open == nil {
		e.open = map[string]int{}
	}
	delete(e.open, card)
	if event.Event == schema.PageFault || event.Event == schema.RetryPageFault || event.Event == schema.RingTimeout {
		e.open[card] = len(e.found)
	}
	e.found = append(e.found, event)
}

// Take returns the events that began before a record, and keeps the rest, whose further lines may be yet to come.
func (e *Events) Take(before int64) []schema.CardEvent {
	n := 0
	for n < len(e.found) && e.found[n].Sequence < before {
		n++
	}
	for card, i := range e.open {
		e.open[card] = i - n
		if i < n {
			delete(e.open, card)
		}
	}

	taken := e.found[:n:n]
	e.found = append([]schema.CardEvent(nil), e.found[n:]...)
	return taken
}

func eventOf(message string) (event schema.CardEvent, isEvent bool) {
	if match := pageFault.FindStringSubmatch(message); match != nil {
		event = schema.CardEvent{Event: schema.PageFault, Part: &match[1]}
		if match[2] == "retry " {
			event.Event = schema.RetryPageFault
		}
		addDetail(&event, match[3]) // older drivers name the process on the same line
		return event, true
	}
	if match := ringTimeout.FindStringSubmatch(message); match != nil {
		return schema.CardEvent{Event: schema.RingTimeout, Part: &match[1]}, true
	}
	if match := resetEnd.FindStringSubmatch(message); match != nil {
		return schema.CardEvent{Event: "reset_" + match[1]}, true
	}
	if match := newErrors.FindStringSubmatch(message); match != nil {
		count, _ := strconv.ParseInt(match[1], 10, 64) // the pattern allows no more digits than fit
		return schema.CardEvent{Event: match[2] + "_errors", Part: &match[3], Count: &count}, true
	}

	switch {
	case strings.HasPrefix(message, "GPU reset begin"):
		return schema.CardEvent{Event: schema.ResetBegan}, true
	case strings.HasPrefix(message, "uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT)"):
		return schema.CardEvent{Event: schema.FatalError}, true
	}
	return event, false
}

func addDetail(event *schema.CardEvent, message string) {
	if match := process.FindStringSubmatch(message); match != nil && event.LoggedPID == nil {
		if pid, _ := strconv.Atoi(match[1]); pid > 0 { // it is 0 once the driver has forgotten the process
			event.LoggedPID = new(int32(pid))
		}
	}
	if match := address.FindStringSubmatch(message); match != nil && event.Address == nil {
		event.Address = &match[1]
	}
}

func hex(digits string) uint32 {
	number, _ := strconv.ParseUint(digits, 16, 32) // the pattern allows no more digits than fit
	return uint32(number)
}
