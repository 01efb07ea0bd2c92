package formats

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gpuledger/gpuledger/internal/text/hostlist"
	"github.com/gpuledger/gpuledger/internal/text/slurmtext"
)

// sacctColumns turns the cells of a row into a job.
type sacctColumns struct {
	*header
	zone *time.Location
}

var (
	// 12, an array's 12_3 or 12_[4-9%2], a heterogeneous job's 12+1; then perhaps a step.
	jobID = regexp.MustCompile(`^(\d{1,20})` +
		`(?:_(\d{1,10}|\[[\d,:%.\-]*\]?)|\+(\d+))?` +
		`(?:\.(\d+(?:\+\d+)?|[a-zA-Z_]+))?$`)
	jobState = regexp.MustCompile(`^([A-Z]+(?:_[A-Z]+)*)(?: BY \d+)?$`)
	exitCode = regexp.MustCompile(`^(\d{1,3}):(\d{1,3})$`)
	dayFirst = regexp.MustCompile(`^\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}\b`)
)

func (c sacctColumns) parse(row []string) (Job, error) {
	job := Job{Restarts: Unknown, ExitCode: Unknown, Signal: Unknown, GPUs: Unknown}
	for i, value := range row {
		if err := c.set(&job, c.keys[i], value); err != nil {
			return Job{}, fmt.Errorf("%s: %w", c.titles[i], err)
		}
	}

	id, raw := c.column("jobid"), c.column("jobidraw")
	if id >= 0 && raw >= 0 && strings.Contains(row[id], ".") != strings.Contains(row[raw], ".") {
		return Job{}, fmt.Errorf("of the ids %q and %q only one names a step: "+
			"did a spreadsheet format them as numbers?", row[id], row[raw])
	}

	c.settleRepeatedHour(&job, row)

	// sacct gives a job that was cancelled while it waited a start, and no nodes.
	if job.NodeList != "" && slurmtext.NamesNoNode(job.NodeList) {
		job.NodeList, job.Start = "", time.Time{}
	}

	switch job.State {
	case "PENDING", "RUNNING", "SUSPENDED": // sacct prints 0:0 before there is an exit code.
		job.ExitCode, job.Signal = Unknown, Unknown
	}
	return job, nil
}

// cell returns nothing for a column that the table lacks.
func (c sacctColumns) cell(row []string, key string) string {
	if i := c.column(key); i >= 0 {
		return strings.TrimSpace(row[i])
	}
	return ""
}

func (c sacctColumns) fits(column int, value string) bool {
	return c.set(&Job{}, c.keys[column], value) == nil
}

func (c sacctColumns) set(job *Job, key, value string) (err error) {
	if strings.Contains(value, "\n") && !slices.Contains(freeText, key) {
		return errors.New("the row breaks off here: it is damaged")
	}
	value = strings.TrimSpace(value)
	if value == "" && key != "jobidraw" && key != "jobid" {
		return nil
	}
	switch key {
	case "jobidraw", "jobid":
		err = job.setID(value, key == "jobidraw" || !c.has("jobidraw"))
	case "cluster":
		job.Cluster = value
	case "jobname":
		job.Name = value
	case "user":
		job.User = value
	case "account":
		job.Account = value
	case "partition":
		job.Partition = value
	case "state":
		state := jobState.FindStringSubmatch(strings.ToUpper(value))
		if state == nil {
			return fmt.Errorf("%.40q is not a job's state", value)
		}
		job.State = state[1]
	case "exitcode":
		code := exitCode.FindStringSubmatch(value)
		if code == nil {
			return fmt.Errorf("%.40q is not CODE:SIGNAL", value)
		}
		job.ExitCode, _ = strconv.Atoi(code[1])
		job.Signal, _ = strconv.Atoi(code[2])
	case "submit":
		job.Submit, err = c.time(value)
	case "start":
		job.Start, err = c.time(value)
	case "end":
		job.End, err = c.time(value)
	case "restarts":
		job.Restarts, err = count(value)
	case "qos":
		job.QOS = value
	case "eligible":
		job.Eligible, err = c.time(value)
	case "timelimit":
		job.TimeLimit = slurmtext.TimeLimit(value)
	case "nodelist":
		job.NodeList = value
		_, err = hostlist.Expand(value)
	case "reqnodes":
		job.AskedNodes, _ = count(value) // a large number is rounded, as in 1.02K
	case "reqtres":
		var gpus slurmtext.GPUs
		gpus, err = slurmtext.Tracked(value)
		job.AskedGPUs, job.GPUType = gpus.Count, cmp.Or(job.GPUType, gpus.Type)
	case "alloctres":
		var gpus slurmtext.GPUs
		gpus, err = slurmtext.Tracked(value)
		job.GPUs, job.GPUType = cmp.Or(gpus.Count, max(job.GPUs, 0)), cmp.Or(gpus.Type, job.GPUType)
	case "allocgres": // Before Slurm 20.11, and per node in some releases, so AllocTRES wins.
		var gpus slurmtext.GPUs
		gpus, err = slurmtext.Generic(strings.ToLower(value))
		if gpus.Count > 0 && job.GPUs <= 0 {
			job.GPUs, job.GPUType = gpus.Count, cmp.Or(gpus.Type, job.GPUType)
		}
	case "alloccpus", "allocnodes", "ncpus", "nnodes", "elapsed", "elapsedraw", "cputime",
		"uid", "gid", "associd", "dbindex":
		// These are not kept, but they show where free text ends.
		if (value[0] < '0' || value[0] > '9') && !strings.EqualFold(value, "INVALID") {
			return fmt.Errorf("%.40q is not a number", value)
		}
	}
	return err
}

// setID reads JobID or JobIDRaw. Collectors know a job by its raw id.
func (j *Job) setID(value string, identifies bool) error {
	id := jobID.FindStringSubmatch(value)
	if id == nil {
		return fmt.Errorf("%.40q is not a job id", value)
	}
	if id[2] != "" {
		j.ArrayJob, j.ArrayTask = id[1], id[2]
	}
	if !identifies {
		return nil
	}

	j.Step = id[4]
	j.ID = strings.TrimSuffix(value, "."+j.Step)
	if id[3] != "" { // The components of a heterogeneous job have consecutive ids.
		leader, err := count(id[1])
		offset, offsetErr := count(id[3])
		j.ID = strconv.Itoa(leader + offset)
		return errors.Join(err, offsetErr)
	}
	return nil
}

func count(value string) (int, error) {
	n, err := wholeNumber(value)
	if err == nil && n >= 1<<31 {
		err = fmt.Errorf("%d is too large", n)
	}
	return int(n), err
}

var timeLayouts = []string{
	"2006-01-02T15:04:05", "2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04",
}

func (c sacctColumns) time(value string) (time.Time, error) {
	if strings.EqualFold(value, "Unknown") || strings.EqualFold(value, "None") {
		return time.Time{}, nil
	}
	t, err := ParseTime(value, c.zone)
	if err != nil {
		return t, fmt.Errorf("%w: run sacct with SLURM_TIME_FORMAT=%%s or =standard", err)
	}
	return t, nil
}

// ParseTime reads Unix seconds, or a date with the year first and a time.
func ParseTime(value string, zone *time.Location) (time.Time, error) {
	if seconds, ok := shortNumber(value); ok && len(value) == 10 {
		return time.Unix(int64(seconds), 0).UTC(), nil
	}

	standard := strings.ReplaceAll(strings.ToUpper(value), "/", "-")
	standard = strings.Replace(standard, " ", "T", 1)
	for _, layout := range timeLayouts {
		t, err := time.ParseInLocation(layout, standard, zone)
		if err == nil && t.Year() >= 1970 && t.Year() < 2200 {
			return t.UTC(), nil
		}
	}

	cause := "is not a time like 2025-01-31T09:30:00"
	if dayFirst.MatchString(value) {
		cause = "may have the day or the month first"
	}
	return time.Time{}, fmt.Errorf("%.40q %s", value, cause)
}
