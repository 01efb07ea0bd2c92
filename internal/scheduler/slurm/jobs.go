package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gpuledger/gpuledger/internal/text/hostlist"
	"github.com/gpuledger/gpuledger/internal/text/slurmtext"
	"github.com/gpuledger/gpuledger/schema"
)

// job turns a row into a record, or names the cell that it cannot read.
func (r *row) job() (*schema.Accounting, error) {
	if _, err := strconv.ParseUint(r.id, 10, 64); err != nil {
		return nil, errors.New("that is not a job id")
	}
	state, _, _ := strings.Cut(r.state, " ") // as in CANCELLED by 1000
	progress, known := slurmtext.ProgressOf(state)
	if !known {
		return nil, fmt.Errorf("the state %.40q is unknown", r.state)
	}

	job := &schema.Accounting{
		Job: schema.Job{
			Scheduler: "slurm", JobID: r.id, Attempt: -1,
			Account: word(r.account), Partition: word(r.partition), JobName: text(r.name),
		},
		User:       word(r.user),
		QOS:        word(r.qos),
		State:      &state,
		Reason:     word(r.reason),
		AskedNodes: positive(leadingNumber(r.nodes)),
	}
	if r.restarts != "" {
		job.Attempt = int32(leadingNumber(r.restarts))
	}
	if limit := slurmtext.TimeLimit(r.timeLimit); limit > 0 {
		job.TimeLimit = new(int64(limit.Seconds()))
	}
	r.addArray(job)

	// In this order, since a job has a start only if it has nodes.
	return job, errors.Join(
		r.addNodes(job, progress), r.addTimes(job, progress), r.addExitCode(job, progress), r.addGPUs(job))
}

// maxText is far above a real name. Slurm allows 1,024 bytes.
const maxText = 1024

func text(cell string) *string {
	if cell == "" {
		return nil
	}
	return new(cell[:min(len(cell), maxText)])
}

// word is nil for each of Slurm's ways to say nothing.
func word(cell string) *string {
	if cell == "(null)" || cell == "None" || cell == "N/A" {
		return nil
	}
	return text(cell)
}

// leadingNumber reads the 2 of 2 or 2-4, and is 0 for a cell that starts with none.
func leadingNumber(cell string) int {
	digits, _, _ := strings.Cut(cell, "-")
	n, _ := strconv.ParseUint(digits, 10, 30)
	return int(n)
}

func positive(n int) *int32 {
	if n <= 0 {
		return nil
	}
	return new(int32(min(n, 1<<30)))
}

var numberRange = regexp.MustCompile(`(\d+)(?:-(\d+)(?::(\d+))?)?`)

// countNumbers counts those of a list such as 4-9:2,12, where 2 is a step.
func countNumbers(list string) (count int) {
	for _, match := range numberRange.FindAllStringSubmatch(list, -1) {
		first, last, step := leadingNumber(match[1]), leadingNumber(match[2]), leadingNumber(match[3])
		count += max(last-first, 0)/max(step, 1) + 1
	}
	return count
}

// addArray names a task as people do. The tasks that wait are one row, such as 4-9:2,12%3.
func (r *row) addArray(job *schema.Accounting) {
	if strings.Contains(r.fullID, "_") {
		job.ArrayID = text(r.fullID)
	}
	if word(r.arrayTask) == nil {
		return
	}

	list, _, _ := strings.Cut(r.arrayTask, "%")
	if tasks := countNumbers(list); tasks > 1 {
		job.Tasks, list = positive(tasks), "["+list+"]"
	}
	job.ArrayID = text(r.arrayJob + "_" + list)
}

func (r *row) addNodes(job *schema.Accounting, progress slurmtext.Progress) error {
	if progress == slurmtext.Waiting || slurmtext.NamesNoNode(r.nodeList) {
		return nil
	}
	hosts, err := hostlist.Expand(r.nodeList)
	if err != nil {
		return fmt.Errorf("NodeList: %w", err)
	}
	job.Placement = &schema.Placement{Hosts: hosts}
	return nil
}

// addTimes leaves out the start that Slurm expects for a waiting job, and the end that it allows a running one.
func (r *row) addTimes(job *schema.Accounting, progress slurmtext.Progress) (err error) {
	read := func(name, cell string) *time.Time {
		moment, cellErr := readTime(cell)
		if cellErr != nil {
			err = fmt.Errorf("%s: %w", name, cellErr)
		}
		return moment
	}

	job.EligibleAt = read("the eligible time", r.eligible)
	if job.Placement != nil {
		job.StartedAt = read("the start", r.start)
	}
	if progress >= slurmtext.Interrupted {
		job.EndedAt = read("the end", r.end)
	}

	submitted := read("the time of submission", r.submit)
	if submitted == nil {
		return cmp.Or(err, errors.New("it has no time of submission"))
	}
	job.SubmittedAt = *submitted
	return err
}

func readTime(cell string) (*time.Time, error) {
	if word(cell) == nil || cell == "Unknown" || cell == "NONE" {
		return nil, nil
	}
	seconds, err := strconv.ParseUint(cell, 10, 33)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not in seconds, as SLURM_TIME_FORMAT asks", cell)
	}
	return new(time.Unix(int64(seconds), 0).UTC()), nil
}

var statusAndSignal = regexp.MustCompile(`^\d{1,3}:\d{1,3}$`)

// addExitCode reads STATUS:SIGNAL, or the status of wait(2) that older releases of squeue print.
func (r *row) addExitCode(job *schema.Accounting, progress slurmtext.Progress) error {
	if progress != slurmtext.Over || job.Placement == nil {
		return nil
	}
	if statusAndSignal.MatchString(r.exitCode) {
		job.ExitCode = text(r.exitCode)
		return nil
	}

	number, err := strconv.ParseUint(r.exitCode, 10, 32)
	if err != nil {
		return fmt.Errorf("the exit code %.40q is neither a number nor STATUS:SIGNAL", r.exitCode)
	}
	if status := syscall.WaitStatus(number); status.Exited() {
		job.ExitCode = new(fmt.Sprint(status.ExitStatus(), ":0"))
	} else if status.Signaled() && number < 1<<16 { // Slurm's mark for "none" is larger
		job.ExitCode = new(fmt.Sprint("0:", int(status.Signal())))
	}
	return nil
}

// addGPUs takes the request from the job's options where the site does not track GPUs as a resource.
func (r *row) addGPUs(job *schema.Accounting) (err error) {
	read := func(name, cell string, parse func(string) (slurmtext.GPUs, error), times int) (gpus slurmtext.GPUs) {
		if word(cell) == nil {
			return gpus
		}
		gpus, cellErr := parse(cell)
		if cellErr != nil {
			err = fmt.Errorf("%s: %w", name, cellErr)
		}
		gpus.Count *= max(times, 1)
		return gpus
	}

	allocated := read("the allocated resources", r.allocated, slurmtext.Tracked, 1)
	asked := cmp.Or(
		read("the requested resources", r.asked, slurmtext.Tracked, 1),
		read("the resources for the job", r.perJob, slurmtext.Generic, 1),
		read("the resources for each node", r.perNode, slurmtext.Generic, leadingNumber(r.nodes)),
		read("the resources for each task", r.perTask, slurmtext.Generic, leadingNumber(r.tasks)))

	// Until a job has nodes, squeue gives its request as its allocation.
	if job.Placement == nil {
		asked = cmp.Or(asked, allocated)
	} else {
		job.GPUCount = positive(allocated.Count)
	}
	job.AskedGPUs, job.GPUType = positive(asked.Count), text(cmp.Or(allocated.Type, asked.Type))
	return err
}
