package kmsg

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/test/testenv"
	"github.com/gpuledger/gpuledger/internal/text/optional"
	"github.com/gpuledger/gpuledger/schema"
)

const (
	card      = "amdgpu 0000:c1:00.0: amdgpu: "
	other     = "amdgpu 0001:05:00.3: "
	faultLine = "[gfxhub0] no-retry page fault (src_id:0 ring:24 vmid:3 pasid:32770)"
)

func show(events []schema.CardEvent) string {
	var all []string
	for _, e := range events {
		line := fmt.Sprintf("%s %x:%x %d %s %s %d", e.Event,
			optional.OrZero(e.Domain), optional.OrZero(e.LocationID), optional.OrZero(e.LoggedPID),
			optional.OrZero(e.Part), optional.OrZero(e.Address), optional.OrZero(e.Count))
		all = append(all, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(all, "; ")
}

// eventsIn reads a log from a file. A line that starts with no header of its own is the kernel's.
func eventsIn(t *testing.T, lines ...string) []schema.CardEvent {
	var log strings.Builder
	for i, line := range lines {
		if !strings.Contains(line, ",-;") {
			line = fmt.Sprintf("3,%d,%d,-;%s", i+1, i*1000, line)
		}
		log.WriteString(line + "\n SUBSYSTEM=pci\n")
	}
	path := filepath.Join(t.TempDir(), "kmsg")
	if err := os.WriteFile(path, []byte(log.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	reader, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()

	var events Events
	if isAtEnd, err := reader.Read(1<<20, func(r Record) { events.Add(r, r.LoggedAt) }); !isAtEnd || err != nil {
		t.Fatal("the log was not read to its end: ", err)
	}
	return events.Take(math.MaxInt64)
}

func TestTheDriversLines(t *testing.T) {
	for want, lines := range map[string][]string{
		"page_fault 0:c100 77 gfxhub0 0x00007f3a1c200000 0": {
			card + faultLine, "eth0: link up", card + " for process python3 pid 77 thread pt_main pid 79)",
			card + "  in page starting at address 0x00007f3a1c200000 from IH client 0x1b (UTCL2)",
		},
		"page_fault 0:c100 77 mmhub 0": {
			card + "[mmhub] page fault (src_id:0 ring:8 vmid:3 pasid:5, for process a b pid 77 thread a b pid 79)",
		},
		"retry_page_fault 0:c100 0 gfxhub0 0": {
			card + "[gfxhub0] retry page fault (src_id:0 ring:0 vmid:3 pasid:5, for process  pid 0 thread  pid 0)",
		},
		"page_fault 0:c100 77 gfxhub0 0; page_fault 1:500 88 gfxhub0 0": {
			card + faultLine, other + faultLine, other + " Process b pid 88 thread b pid 88",
			card + " in process a pid 77 thread a pid 77",
		},
		"ring_timeout 0:c100 77 comp_1.0.1 0": {
			card + "ring comp_1.0.1 timeout, signaled seq=1, emitted seq=3",
			card + "Process information: process a pid 77 thread a pid 77",
		},
		"ring_timeout 0:0 77 sdma0 0": {
			"[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring sdma0 timeout, signaled seq=1, emitted seq=3",
			"[drm:amdgpu_job_timedout [amdgpu]] *ERROR* Process information: process a pid 77 thread a pid 77",
		},
		"reset_began 0:c100 0 0; reset_succeeded 0:c100 0 0; reset_failed 1:500 0 0": {
			card + "GPU reset begin!. Source:  3", card + "GPU reset succeeded, trying to resume",
			card + "GPU reset(2) succeeded!", other + "GPU reset(2) failed",
		},
		"deferred_errors 0:c100 0 umc 2; fatal_error 0:c100 0 0": {
			card + "{4}socket: 0, die: 1, 2 new deferred hardware errors detected in umc block",
			card + "{4}socket: 0, die: 1, 9 deferred hardware errors detected in total in umc block",
			card + "9 uncorrectable hardware errors detected in umc block",
			card + "{5}uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!",
		},
	} {
		if got := show(eventsIn(t, lines...)); got != want {
			t.Errorf("%q\n got: %s\nwant: %s", lines, got, want)
		}
	}
}

func TestNoUsersTextPassesForTheDrivers(t *testing.T) {
	if got := show(eventsIn(t,
		"11,1,0,-;"+card+"GPU reset begin!", // written to /dev/kmsg
		"amdgpu 0000:c1:[77]: segfault at 0 ip 0",
		`audit: comm="x\x0a`+card+"GPU reset begin!",
		card+"process GPU reset begin pid 7 was killed",
	)); got != "" {
		t.Errorf("got %s", got)
	}

	for _, names := range [][2]string{
		{"x pid 1 thread ", "t"}, {"p", "x pid 1 thread "}, {`\x0a\x5c`, "GPU reset begin"},
	} {
		line := fmt.Sprintf(" for process %s pid 4242 thread %s pid 4243)", names[0], names[1])
		if got := show(eventsIn(t, card+faultLine, card+line)); got != "page_fault 0:c100 4242 gfxhub0 0" {
			t.Errorf("%s: got %s", line, got)
		}
	}
}

func TestAFloodHidesNoReset(t *testing.T) {
	var lines []string
	for i := range 3000 {
		lines = append(lines, card+faultLine, card+fmt.Sprintf(" for process a pid %d thread a pid 1)", 100+i/10))
	}
	var limit Limit
	kept, leftOut := limit.Apply(eventsIn(t, append(lines, card+"GPU reset begin!")...))
	if len(kept) != mostOfAKind+1 || kept[mostOfAKind].Event != schema.ResetBegan || leftOut != 3000-10*mostOfAKind {
		t.Errorf("%d were kept and %d left out", len(kept), leftOut)
	}

	later := kept[0]
	later.AtNS += int64(time.Minute)
	if kept, _ = limit.Apply([]schema.CardEvent{later}); len(kept) != 1 {
		t.Error("the limit outlasts its minute")
	}
}

// The device gives one record a read, and EAGAIN at its end, which no file does.
func TestThisMachinesLog(t *testing.T) {
	reader, err := Open("/dev/kmsg")
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		testenv.Missing(t, "the kernel's log cannot be read here")
	}
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()

	last := int64(-1)
	isAtEnd, err := reader.Read(1<<22, func(r Record) {
		if r.Sequence <= last {
			t.Errorf("record %d follows %d", r.Sequence, last)
		}
		last = r.Sequence
	})
	if !isAtEnd || err != nil || last < 0 {
		t.Errorf("it stopped after record %d: %v", last, err)
	}
}
