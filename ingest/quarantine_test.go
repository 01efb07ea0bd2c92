package ingest_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

func report[T schema.Record](h *simulate.Host, lane schema.Lane, record T) simulate.Message {
	simulate.Report(h, lane, time.Now(), record)
	m := h.Outbox[0]
	h.Outbox = nil
	return m
}

func processID(job string) schema.ProcessID {
	return schema.ProcessID{PID: int32(crc32.ChecksumIEEE([]byte(job)) >> 8)}
}

func process(h *simulate.Host, job string) simulate.Message {
	return report(h, schema.Facts,
		schema.Process{ProcessID: processID(job), Job: schema.Job{Scheduler: "slurm", JobID: job}})
}

// altered is a message as a faulty sender would have written it, with a good checksum.
func altered(m simulate.Message, old, with string) simulate.Message {
	stream := bytes.Replace(m.Payload[:len(m.Payload)-crc32.Size], []byte(old), []byte(with), 1)
	m.Payload = binary.LittleEndian.AppendUint32(stream, crc32.Checksum(stream, crc32.MakeTable(crc32.Castagnoli)))
	return m
}

func TestBadMessagesAreQuarantinedAndHoldNothingUp(t *testing.T) {
	s := stacktest.Idle(t)
	s.Ingest(ingest.Config{})() // the streams fill before an ingester runs, so good and bad share a transaction
	h := s.Host("gpu1", simulate.MI210)
	sound := process(h, "never stored")
	under := func(old, with string) simulate.Message {
		return simulate.Message{Subject: strings.Replace(sound.Subject, old, with, 1), Payload: sound.Payload}
	}
	var unindexable strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&unindexable, "%x", crc32.ChecksumIEEE(fmt.Append(nil, i)))
	}
	bad := map[string]simulate.Message{
		"corrupt: the checksum":           {Subject: sound.Subject, Payload: sound.Payload[:100]},
		"does not match":                  {Subject: sound.Subject},
		"oversized":                       {Subject: sound.Subject, Payload: make([]byte, schema.MaxMessageBytes+1)},
		`version "v2" is unknown`:         under("v1", "v2"),
		`kind "fans" are unknown`:         under("process", "fans"),
		`holds "process" records`:         under("process", "agent"),
		"wrongly escaped":                 under("gpu1", "gpu\xff"),
		"not an Arrow IPC stream":         altered(sound, "\xff\xff\xff\xff", "JSON"),
		"violates check constraint":       process(h, ""),
		"index row":                       process(h, unindexable.String()),
		"names a shape that is not there": report(h, schema.Detail, schema.Launches{Shape: []int16{3}}),
		"violates not-null":               report(h, schema.Detail, schema.Launches{}),
	}
	for reason, m := range bad {
		s.Publish(m, process(h, reason), m)
	}
	s.Ingest(ingest.Config{})
	s.Wait()
	for reason, m := range bad {
		const matching = "SELECT 1 FROM quarantine WHERE strpos(reason, $1) > 0 AND bytes = $2"
		if len(s.Rows(matching, reason, len(m.Payload))) != 1 {
			t.Errorf("no reason has %q:\n%.200s", reason, s.Rows("SELECT reason FROM quarantine"))
		}
	}
	s.Expect("SELECT count(*) FROM quarantine UNION ALL SELECT count(*) FROM jobs",
		fmt.Sprint(len(bad)), fmt.Sprint(len(bad)))
}

func TestBytesThatAreNotTextLoseNoRecord(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("gpu1", simulate.MI210)
	h.Start(simulate.Process{Job: "1", Name: "caf\xe9", Command: "a\xff", Env: simulate.Env{
		"HIP_VISIBLE_DEVICES": "0,\xc3\x28", "HSA_\xfe": "\\u0000\x00\x00stray",
	}})
	unescaped := report(h, schema.Facts,
		schema.Process{Env: simulate.Env{"HSA_X": "four"}, Job: schema.Job{Scheduler: "slurm", JobID: "2"}})
	s.Publish(altered(unescaped, "four", "a\x00\xffb"))
	s.Collect(h)
	s.Expect(`SELECT job_name, command, env ->> 'HIP_VISIBLE_DEVICES', env ->> 'HSA_\xfe', env ->> 'HSA_X'
		FROM processes JOIN jobs USING (job_id) ORDER BY job_id`,
		`caf\xe9|a\xff|0,\xc3(|\u0000|NULL`, `NULL|NULL|NULL|NULL|a\x00\xffb`)
	s.Expect("SELECT reason FROM quarantine UNION ALL SELECT error FROM refresh_failures")
}

func TestReplayStoresWhatNowFits(t *testing.T) {
	s := stacktest.New(t)
	h := s.Host("gpu1", simulate.MI210)
	s.Exec("ALTER TABLE ledger.error_counts ADD CONSTRAINT refusal CHECK (false)")
	first := report(h, schema.Facts, schema.ErrorCounts{Correctable: 1})
	second := report(h, schema.Facts, schema.ErrorCounts{Correctable: 2})
	s.Publish(first, second, simulate.Message{Subject: first.Subject, Payload: []byte("junk")})
	s.Wait()
	replay := func(prefix string, wantStored, wantRefused int) {
		t.Helper()
		stored, refused, err := ingest.Replay(t.Context(),
			ingest.Config{DatabaseURL: s.URL(local.Ingester), Logger: s.Logger()}, prefix)
		if err != nil || stored != wantStored || refused != wantRefused {
			t.Errorf("%d stored and %d refused, %v", stored, refused, err)
		}
	}
	replay("", 0, 3)
	s.Exec("ALTER TABLE ledger.error_counts DROP CONSTRAINT refusal")
	replay(s.Rows("SELECT left(message_key::text, 8) FROM quarantine ORDER BY received_at LIMIT 1")[0], 1, 0)
	s.Publish(second) // it also comes again by itself
	s.Wait()
	replay("", 1, 1)
	s.Expect("SELECT bytes FROM quarantine", "4")
	var rows int
	if s.Must(s.Admin.QueryRow(t.Context(), "SELECT count(*) FROM ledger.error_counts").Scan(&rows)); rows != 2 {
		t.Errorf("two readings became %d", rows)
	}
}
