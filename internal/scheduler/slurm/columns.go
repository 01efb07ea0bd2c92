package slurm

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
)

// A row is a job as squeue or sacct prints it. What the program has no column for stays empty.
type row struct {
	id, arrayJob, arrayTask, fullID            string
	name, user, account, partition, qos        string
	state, reason, exitCode, restarts          string
	submit, eligible, start, end, timeLimit    string
	nodes, tasks, nodeList                     string
	asked, allocated, perJob, perNode, perTask string
}

type column struct {
	name string
	cell *string
}

type columns []column

func (r *row) inQueue() columns {
	return columns{
		{"JobID", &r.id}, {"ArrayJobID", &r.arrayJob}, {"ArrayTaskID", &r.arrayTask},
		{"Name", &r.name}, {"UserName", &r.user}, {"Account", &r.account}, {"Partition", &r.partition}, {"QOS", &r.qos},
		{"State", &r.state}, {"Reason", &r.reason}, {"exit_code", &r.exitCode}, {"RestartCnt", &r.restarts},
		{"SubmitTime", &r.submit}, {"EligibleTime", &r.eligible}, {"StartTime", &r.start}, {"EndTime", &r.end},
		{"TimeLimit", &r.timeLimit}, {"NumNodes", &r.nodes}, {"NumTasks", &r.tasks}, {"NodeList", &r.nodeList},
		{"tres-alloc", &r.allocated},
		{"tres-per-job", &r.perJob}, {"tres-per-node", &r.perNode}, {"tres-per-task", &r.perTask},
	}
}

// inAccounting has no count of restarts, which sacct knows only from release 24.05 on.
func (r *row) inAccounting() columns {
	return columns{
		{"JobIDRaw", &r.id}, {"JobID", &r.fullID},
		{"JobName", &r.name}, {"User", &r.user}, {"Account", &r.account}, {"Partition", &r.partition}, {"QOS", &r.qos},
		{"State", &r.state}, {"ExitCode", &r.exitCode},
		{"Submit", &r.submit}, {"Eligible", &r.eligible}, {"Start", &r.start}, {"End", &r.end},
		{"Timelimit", &r.timeLimit}, {"ReqNodes", &r.nodes}, {"NodeList", &r.nodeList},
		{"ReqTRES", &r.asked}, {"AllocTRES", &r.allocated},
	}
}

// list names the columns as the programs want them.
func (c columns) list(suffix string) string {
	names := make([]string, len(c))
	for i, column := range c {
		names[i] = column.name + suffix
	}
	return strings.Join(names, ",")
}

// newSeparator returns text that no user can have put in a job's name, which Slurm prints as it is, line breaks too.
func newSeparator() string { return "|" + rand.Text()[:12] + "|" }

// scan fills the cells from each row in turn, and calls take. Every cell ends with the separator.
func (c columns) scan(out io.Reader, separator string, take func()) error {
	cells := bufio.NewScanner(out)
	cells.Buffer(nil, maxLineBytes)
	cells.Split(cellsEndingIn([]byte(separator)))

	next := 0
	for cells.Scan() {
		*c[next].cell = cells.Text()
		next++
		if next == len(c) {
			*c[0].cell = strings.TrimSpace(*c[0].cell) // it follows the line break of the row before
			take()
			next = 0
		}
	}
	if cells.Err() == nil && next > 0 {
		return fmt.Errorf("its last row breaks off before the column %s", c[next].name)
	}
	return cells.Err()
}

func cellsEndingIn(separator []byte) bufio.SplitFunc {
	return func(data []byte, atEOF bool) (advance int, cell []byte, err error) {
		if end := bytes.Index(data, separator); end >= 0 {
			return end + len(separator), data[:end], nil
		}
		if rest := bytes.TrimSpace(data); atEOF && len(rest) > 0 {
			return 0, nil, fmt.Errorf("its output ends in %.60q, which is no whole cell", rest)
		}
		return 0, nil, nil
	}
}
