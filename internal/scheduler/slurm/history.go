package slurm

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gpuledger/gpuledger/internal/daemon/wholefile"
	"github.com/gpuledger/gpuledger/internal/text/slurmtext"
	"github.com/gpuledger/gpuledger/schema"
)

const (
	// A job can come and go between two polls, so the accounting is asked this often even if none is missed.
	historyEvery = 5 * time.Minute
	// The controller may tell slurmdbd of an end this much later.
	accountingDelay = 10 * time.Minute
	// After an outage, one poll asks for no more than this.
	longestQuery = 6 * time.Hour

	endStates = "BF,CA,CD,DL,F,NF,OOM,PR,RQ,TO"
)

// history is how far the ends of jobs have been read from slurmdbd.
type history struct {
	dir       string
	hasDaemon *bool
	askedAt   time.Time
	sent      map[jobEnd]bool // the ends that may come again
}

type jobEnd struct {
	id        string
	submitted int64
}

func endOf(job *schema.Accounting) jobEnd { return jobEnd{job.JobID, job.SubmittedAt.Unix()} }

func (h *history) file() string { return filepath.Join(h.dir, "accounting-read-until") }

// readUntil starts with the present if the file is missing or torn. Earlier jobs come from an import.
func (h *history) readUntil(now time.Time) time.Time {
	var until time.Time
	text, _ := os.ReadFile(h.file())
	if until.UnmarshalText(text) != nil || until.After(now) {
		return now.Add(-accountingDelay)
	}
	return until
}

// readHistory returns the jobs that ended unseen since the last time. Calling keep moves that time on.
func (s *Source) readHistory(ctx context.Context, isUrgent bool) (_ []*schema.Accounting, keep func() error, _ error) {
	h, now := &s.history, time.Now().UTC()
	nothing := func() error { return nil }
	if !isUrgent && now.Sub(h.askedAt) < historyEvery {
		return nil, nothing, nil
	}
	h.askedAt = time.Time{} // until this is kept, each poll tries again
	if err := s.findAccounting(ctx); err != nil || !*h.hasDaemon {
		return nil, nothing, err
	}

	since, until := h.readUntil(now), now
	isBehind := now.Sub(since) > longestQuery
	if isBehind {
		until = since.Add(longestQuery)
	}
	ended, refused, err := s.readEnds(ctx, since, until)
	if err != nil {
		// On a first start, the outage must not move the present on.
		return nil, func() error { return h.save(since) }, err
	}

	var unseen []*schema.Accounting
	sent := map[jobEnd]bool{}
	for _, job := range ended {
		sent[endOf(job)] = true
		listed := s.jobs[job.JobID]
		isListed := listed != nil && endOf(listed) == endOf(job) && progressOf(listed) == slurmtext.Over
		if !isListed && !h.sent[endOf(job)] {
			unseen = append(unseen, job)
		}
	}

	keep = func() error {
		h.sent = sent
		if isBehind {
			return h.save(until)
		}
		h.askedAt = now
		return h.save(later(since, now.Add(-accountingDelay)))
	}
	return unseen, keep, refused.summary()
}

// Rewind implements scheduler.Rewinder.
func (s *Source) Rewind(to time.Time) error {
	h := &s.history
	h.askedAt, h.sent = time.Time{}, nil
	to = to.Add(-historyEvery - accountingDelay)
	if h.readUntil(time.Now()).Before(to) {
		return nil
	}
	return h.save(to.UTC())
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (h *history) save(until time.Time) error {
	return wholefile.Write(h.file(), []byte(until.Format(time.RFC3339)), 0o600)
}

// findAccounting asks once whether the site has slurmdbd.
func (s *Source) findAccounting(ctx context.Context) error {
	if s.history.hasDaemon != nil {
		return nil
	}

	var found *bool
	err := s.programs.run(ctx, program{args: []string{"scontrol", "show", "config"}}, func(out io.Reader) error {
		return eachLine(out, func(line []byte) error {
			if bytes.HasPrefix(line, []byte("AccountingStorageType")) {
				found = new(bytes.Contains(line, []byte("slurmdbd")))
			}
			return nil
		})
	})
	if err == nil && found == nil {
		err = errors.New("scontrol show config has no AccountingStorageType")
	}
	if err == nil {
		s.history.hasDaemon = found
	}
	return err
}

func (s *Source) readEnds(ctx context.Context, since, until time.Time) (
	ended []*schema.Accounting, refused refusals, err error,
) {
	var r row
	columns, separator := r.inAccounting(), newSeparator()
	take := func() {
		job, err := r.job()
		refused.add("sacct", r.id, err)
		if err == nil && progressOf(job) >= slurmtext.Interrupted && s.bearsOnGPUs(job) {
			ended = append(ended, job)
		}
	}

	const layout = "2006-01-02T15:04:05"
	command := program{args: []string{
		"sacct", "--allusers", "--allocations", "--duplicates", "--local", "--noheader", "--noconvert", "--parsable",
		"--delimiter=" + separator, "--format=" + columns.list(""), "--state=" + endStates,
		"--starttime=" + since.UTC().Format(layout), "--endtime=" + until.Format(layout),
	}}
	err = s.programs.run(ctx, command, func(out io.Reader) error { return columns.scan(out, separator, take) })
	return ended, refused, err
}
