package formats

import (
	"encoding/gob"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// Job is one run of a job as Slurm's accounting has it. Text and times that it
// does not give are zero, and numbers are Unknown.
type Job struct {
	Cluster, ID, Name, User, Account, Partition, State string
	ArrayJob, ArrayTask                                string
	QOS, GPUType, NodeList                             string
	Submit, Eligible, Start, End                       time.Time
	Restarts, ExitCode, Signal, GPUs                   int
	AskedGPUs, AskedNodes                              int // 0 if they are not given
	TimeLimit                                          time.Duration

	// Step names a job's step. A Job that EachJob gives has one only if the
	// file lists the job's steps and not the job.
	Step string
}

// Unknown stands for a number that a file does not give.
const Unknown = -1

func (f *File) readSacct(body io.Reader, h *header, zone *time.Location) error {
	columns := sacctColumns{h, zone}
	encoder := gob.NewEncoder(f.stage)
	var last Job
	add := func(job Job) error {
		if job.Step != "" {
			if job.ID == last.ID && job.Cluster == last.Cluster { // sacct prints a job's steps after it.
				return nil
			}
			job = job.fromStep()
		}
		last = job
		f.Jobs++
		return encoder.Encode(job)
	}

	if !h.quoted && !slices.Contains([]string{",", ";", "\t"}, h.separator) {
		rows := sacctRows{header: h, parse: columns.parse, fits: columns.fits}
		return rows.each(body, add)
	}

	s := newSheet(body, h) // A spreadsheet wrote this, with quotes where they are needed.
	for s.next() {
		job, err := columns.parse(s.row[:s.width])
		if err == nil {
			err = add(job)
		}
		s.fail(err)
	}
	return s.err
}

// fromStep keeps what a step tells of its job: that it had started by then.
// Only the extern step holds all that the job was granted.
func (j Job) fromStep() Job {
	job := Job{
		Cluster: j.Cluster, ID: j.ID, Account: j.Account, ArrayJob: j.ArrayJob, ArrayTask: j.ArrayTask, Step: j.Step,
		Start: j.Start, Restarts: Unknown, ExitCode: Unknown, Signal: Unknown, GPUs: Unknown,
	}
	if strings.EqualFold(j.Step, "extern") {
		job.GPUs, job.GPUType, job.NodeList = j.GPUs, j.GPUType, j.NodeList
	}
	return job
}

// EachJob calls yield with every job in the file's order.
func (f *File) EachJob(yield func(Job) error) error {
	decoder := gob.NewDecoder(f.stage.reader())
	for range f.Jobs {
		var job Job
		if err := decoder.Decode(&job); err != nil {
			return fmt.Errorf("read the scratch file: %w", err)
		}
		if err := yield(job); err != nil {
			return err
		}
	}
	return nil
}
