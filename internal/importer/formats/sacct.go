package formats

import (
	"encoding/gob"
	"fmt"
	"io"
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

	isHourUnsure bool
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
		if job.isHourUnsure {
			f.UnsureHours++
		}
		last = job
		f.Jobs++
		return encoder.Encode(job)
	}

	return newSacctRows(columns).each(body, add)
}

// fromStep keeps what a step tells of its job: that it had started by then.
// Only the extern step holds all that the job was granted.
func (j Job) fromStep() Job {
	if j.User != "" && strings.Trim(j.Step, "0") == "" { // No step has a user. A spreadsheet wrote the id 10 as 10.0.
		j.Step = ""
		return j
	}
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
