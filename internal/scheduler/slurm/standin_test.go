package slurm_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// These stand-ins for Slurm's programs give answers that a real controller cannot be made to give.
// internal/test/endtoend runs the real ones.
func TestMain(m *testing.M) {
	switch program := filepath.Base(os.Args[0]); program {
	case "squeue", "sacct":
		answer(program)
	case "scontrol":
		answer(os.Args[len(os.Args)-1]) // node, job or config
	default:
		stacktest.Main(m)
	}
}

// cells is one job, by the names of the program's columns.
type cells map[string]string

func (c cells) with(pairs ...string) cells {
	c = maps.Clone(c)
	for i := 0; i < len(pairs); i += 2 {
		c[pairs[i]] = pairs[i+1]
	}
	return c
}

// A reply is what a stand-in prints, and how it ends.
type reply struct {
	Rows      []cells
	Text      string
	Complaint string // it fails with this
	Hangs     bool
}

const folderVariable = "STAND_IN_REPLIES"

func answer(question string) {
	file := filepath.Join(os.Getenv(folderVariable), question)
	asked, _ := os.ReadFile(file + ".asked")
	_ = os.WriteFile(file+".asked", fmt.Appendln(asked, os.Args[1:]), 0o600)
	var r reply
	text, _ := os.ReadFile(file + ".json")
	_ = json.Unmarshal(text, &r) // with no file, it prints nothing

	out := bufio.NewWriter(os.Stdout)
	columns := strings.Split(cmp.Or(option("--format="), os.Getenv("SQUEUE_FORMAT2")), ",")
	for _, row := range r.Rows {
		for _, column := range columns {
			name, suffix, _ := strings.Cut(column, ":")
			fmt.Fprint(out, row[name], suffix, option("--delimiter="))
		}
		fmt.Fprintln(out)
	}
	fmt.Fprint(out, r.Text)
	_ = out.Flush()

	if r.Hangs {
		time.Sleep(time.Minute)
	}
	if r.Complaint != "" {
		fmt.Fprintln(os.Stderr, r.Complaint)
		os.Exit(1)
	}
}

func option(prefix string) string {
	for _, arg := range os.Args {
		if value, found := strings.CutPrefix(arg, prefix); found {
			return value
		}
	}
	return ""
}

// standIns is the folder that holds the programs and their replies.
type standIns struct {
	testing.TB
	dir string
}

func newStandIns(t testing.TB) standIns {
	s := standIns{t, t.TempDir()}
	self, err := os.Executable()
	s.must(err)
	for _, program := range []string{"squeue", "scontrol", "sacct"} {
		s.must(os.Symlink(self, filepath.Join(s.dir, program)))
	}
	t.Setenv("PATH", s.dir+":"+os.Getenv("PATH"))
	t.Setenv(folderVariable, s.dir)

	s.reply("config", reply{Text: "AccountingStorageType   = accounting_storage/none\n"})
	s.reply("node", reply{Text: nodeText("n1", "gpu:mi210:8(S:0-1)", "IDLE") + nodeText("n2", "gpu:mi210:8", "MIXED")})
	return s
}

func (s standIns) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s standIns) reply(question string, r reply) {
	text, err := json.Marshal(r)
	s.must(err)
	s.must(os.WriteFile(filepath.Join(s.dir, question+".json"), text, 0o600))
}

func (s standIns) lists(jobs ...cells) { s.reply("squeue", reply{Rows: jobs}) }

// asked returns the arguments of each call so far.
func (s standIns) asked(question string) []string {
	text, _ := os.ReadFile(filepath.Join(s.dir, question+".asked"))
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

func nodeText(name, gres, state string, further ...string) string {
	const layout = "NodeName=%s Arch=x86_64\n   Gres=%s\n   State=%s ThreadsPerCore=1\n   Partitions=main,long \n%s\n"
	return fmt.Sprintf(layout, name, gres, state, strings.Join(further, ""))
}

func jobText(id string, nodeLines ...string) string {
	text := "JobId=" + id + " JobName=train\n   JobState=RUNNING Reason=None\n   Requeue=1 Restarts=0 BatchFlag=1\n"
	for _, line := range nodeLines {
		nodes, gres, _ := strings.Cut(line, " ")
		text += "     Nodes=" + nodes + " CPU_IDs=0-7 Mem=0 GRES=" + gres + "\n"
	}
	return text + "\n"
}

var (
	waiting = cells{
		"JobID": "7", "ArrayJobID": "7", "ArrayTaskID": "N/A", "Name": "train", "UserName": "ann", "Account": "(null)",
		"Partition": "main", "QOS": "normal", "State": "PENDING", "Reason": "Resources", "exit_code": "0:0",
		"RestartCnt": "0", "SubmitTime": "1700000000", "EligibleTime": "1700000005", "StartTime": "1700009999",
		"EndTime": "N/A", "TimeLimit": "1:00:00", "NumNodes": "2", "NumTasks": "4", "tres-alloc": "cpu=4,node=2",
		"tres-per-job": "N/A", "tres-per-node": "gres:gpu:2", "tres-per-task": "N/A",
	}
	running = waiting.with("State", "RUNNING", "Reason", "None", "StartTime", "1700000060", "EndTime", "1700003660",
		"NodeList", "n[1-2]")
)
