package queries

import (
	"slices"
	"strings"
)

// A Stage is one step of the refresh. Each turn of it is one transaction, which runs Take and then the Steps.
// Stages meet only in the tables and queues of the schema cache, so they may run in any order.
type Stage struct {
	Name string
	// Tables makes the stage's working tables. It is run once on a connection, and each commit empties them.
	Tables Script
	// Take moves up to gpuledger.batch items, or gpuledger.marks marks, from the stage's queue into the working
	// table named by Taken. Its count of rows says how many.
	Take  Script
	Taken string
	Steps []Script
}

// The names of the stages. docs/architecture.md says what each does.
const (
	factsStage   = "facts"
	jobsStage    = "jobs"
	hostsStage   = "hosts"
	historyStage = "history"
)

// Stages returns the stages that bring the caches up to date, the most urgent first.
// The files of each are in refresh/, in a folder of its name.
func Stages() []Stage {
	return []Stage{
		stage(factsStage, "mark", steps(factsStage, `
			imports watchers gpus early_records hosts early_jobs
			processes visibility group_keys store_processes cu_masks
			windows sightings generations traces claims members jobs grants
			bookings booked_hosts booked_grants shares
			sampled_hosts stranded stall_cursors drift queue_jobs queue_hosts`)),
		stage(jobsStage, "taken_job", slices.Concat(
			steps(jobsStage, "layout booked_hours recount kernels pace programs workers"),
			steps(jobsStage, "handover dirt last_memory stalls page_faults faults throttling"),
			jobFindings(),
			steps(jobsStage, "twins causes judgements"))),
		stage(hostsStage, "taken_host", steps(hostsStage, `
			coverage stale_processes new_stretches store_stretches
			hours holds amounts sample_windows readings load memory store_hours totals
			card_hours queue_watched_jobs`)),
		stage(historyStage, "taken_cursor", steps(historyStage, `
			topologies processes accounting hours derivations advance`)),
	}
}

func stage(name, taken string, scripts []Script) Stage {
	first := steps(name, "tables take")
	return Stage{Name: name, Tables: first[0], Take: first[1], Taken: taken, Steps: scripts}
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
