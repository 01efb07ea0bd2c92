package queries

import (
	"regexp"
	"slices"
	"strings"
)

// A Stage is one step of the refresh. Each turn of it is one transaction, which runs Take and then the Steps.
// Stages meet only in the tables and queues of the schema cache, so they may run in any order.
type Stage struct {
	Name string
	// Tables makes the stage's working tables. It is run once on a connection, and each commit empties them.
	Tables Script
	// Take moves up to gpuledger.batch items, or gpuledger.marks marks, from the table named by Queue into the
	// working table named by Taken. Its count of rows says how many.
	Queue string
	Take  Script
	Taken string
	Steps []Script

	IsUrgent bool
	// IsShared is true if its turns may run beside those of any shared stage. It then changes only the rows of the
	// items that it took, until its last steps, which lock all other rows in one order. Other stages run alone.
	IsShared bool
}

// The names of the stages. docs/refresh.md says what each does.
const (
	factsStage   = "facts"
	jobsStage    = "jobs"
	hostsStage   = "hosts"
	historyStage = "history"
)

// Stages returns the stages that bring the caches up to date, the most urgent first.
// The files of each are in refresh/, in a folder of its name.
func Stages() []Stage {
	facts := stage(factsStage, "cache.mark", "mark", steps(factsStage, `
		imports watchers gpus early_records hosts early_jobs
		processes visibility group_keys store_processes cu_masks
		windows sightings sealed generations traces claims members jobs grants
		bookings booked_hosts booked_grants shares
		sampled_hosts stranded stall_cursors drift queue_jobs queue_hosts`))

	jobs := stage(jobsStage, "cache.stale_job", "taken_job", slices.Concat(
		steps(jobsStage, "layout booked_hours recount kernels pace pace_start programs workers"),
		steps(jobsStage, "handover dirt last_memory stalls page_faults faults throttling"),
		jobFindings(),
		steps(jobsStage, "twins causes seen judgements totals")))
	jobs.IsShared = true

	hosts := stage(hostsStage, "cache.stale_host", "taken_host", steps(hostsStage, `
		coverage stale_processes new_stretches store_stretches
		hours holds amounts sample_windows readings load memory store_hours
		card_hours queue_jobs totals`))
	hosts.IsShared = true

	history := stage(historyStage, "cache.history", "taken_cursor", steps(historyStage, `
		topologies processes accounting hours derivations advance`))

	return []Stage{facts, hosts, jobs, history}
}

func stage(name, queue, taken string, scripts []Script) Stage {
	first := steps(name, "tables take")
	return Stage{Name: name, Tables: first[0], Queue: queue, Take: first[1], Taken: taken, Steps: scripts}
}

var needsLine = regexp.MustCompile(`(?m)^-- Needs: +(.*)$`)

// Needs returns the working tables in a step's line Needs, if it has one. The step does nothing while they are all
// empty, and is then not worth planning.
func (s Script) Needs() []string {
	line := needsLine.FindStringSubmatch(s.SQL)
	if line == nil {
		return nil
	}
	return strings.Split(line[1], ", ")
}

// steps reads the named files of a stage, in that order.
func steps(stage, names string) []Script {
	var scripts []Script
	for _, name := range strings.Fields(names) {
		scripts = append(scripts, read("refresh/" + stage + "/" + name + ".sql")[0])
	}
	return scripts
}

func jobFindings() []Script {
	const insert = "INSERT INTO cache.job_finding (code, job_key, severity, basis, evidence, fix)\n"
	var scripts []Script
	for _, file := range read("findings/*.sql") {
		scripts = append(scripts, Script{file.Name, insert + finding(file)})
	}
	return scripts
}

// Refresh returns the stages as plain lists of scripts. Each is one transaction.
// Its first script takes up to gpuledger.batch items, or gpuledger.marks marks, off a
// queue into a temporary table, and reports how many as its count of rows.
func Refresh() [][]Script {
	var lists [][]Script
	for _, s := range Stages() {
		first := Script{s.Take.Name, s.Tables.SQL + s.Take.SQL}
		lists = append(lists, append([]Script{first}, s.Steps...))
	}
	return lists
}
