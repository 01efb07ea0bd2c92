package formats

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

const sacctOutput = `JobID|JobIDRaw|JobName|State|ExitCode|Submit|End|AllocTRES|SubmitLine
7|7|train|CANCELLED by 1000|0:15|2025-03-01T10:00:00|2025-03-01T11:00:00|cpu=8,gres/gpu:mi300x=4,gres/gpu=4,gres/gpumem=9G|sbatch a.sh
7.batch|7.batch|batch|CANCELLED|0:15|2025-03-01T10:00:05|2025-03-01T11:00:00|cpu=8,gres/gpu=4|
8_3|11|sweep|RUNNING|0:0|2025-03-01T10:30:00|Unknown|gres/gpu:mi210=1,gres/gpu:mi250=2|sbatch b.sh
`

func jobs(t testing.TB, f *File) (all []Job) {
	t.Helper()
	if err := f.EachJob(func(j Job) error { all = append(all, j); return nil }); err != nil {
		t.Fatal(err)
	}
	return all
}

func listed(t *testing.T, content string) (all []string) {
	t.Helper()
	for _, j := range jobs(t, mustParse(t, content)) {
		all = append(all, fmt.Sprintf("%s %s %s %d:%d gpus=%d %s", j.ID, j.Name, j.State, j.ExitCode, j.Signal, j.GPUs,
			j.Submit.Format(time.DateTime)))
	}
	return all
}

func TestSacct(t *testing.T) {
	want := []string{
		"7 train CANCELLED 0:15 gpus=4 2025-03-01 10:00:00", "11 sweep RUNNING -1:-1 gpus=3 2025-03-01 10:30:00",
	}
	for name, content := range map[string]string{
		"parsable2":          sacctOutput,
		"parsable":           strings.ReplaceAll(sacctOutput, "\n", "|\n"),
		"another delimiter":  strings.ReplaceAll(sacctOutput, "|", "|#"),
		"semicolons":         strings.ReplaceAll(sacctOutput, "|", ";"),
		"CRLF, empty lines":  strings.ReplaceAll(sacctOutput, "\n", "\r\n\r\n"),
		"a prompt above":     "$ sacct -P\n" + sacctOutput,
		"Unix time":          strings.Replace(sacctOutput, "2025-03-01T10:00:00", "1740823200", 1),
		"a zone":             strings.Replace(sacctOutput, "2025-03-01T10:00:00", "2025-03-01 11:00:00+01:00", 1),
		"a pipe in the last": strings.Replace(sacctOutput, "a.sh", "--wrap 'a | b || c'", 1),
		"a break in it":      strings.Replace(sacctOutput, "a.sh", "--wrap 'a\nb'", 1),
	} {
		if got := listed(t, content); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q", name, got)
		}
	}
	for _, name := range []string{"a|b", "a\nb", "a|b\nc"} {
		got := listed(t, strings.NewReplacer("train", name, "a.sh", "-J 'a|b'").Replace(sacctOutput))
		if got[0] != strings.Replace(want[0], "train", name, 1) || len(got) != 2 {
			t.Errorf("got %q", got)
		}
	}
}

func TestSacctIDs(t *testing.T) {
	var got []string
	const rows = "JobID|State\n8_3|FAILED\n9_[4-9%2]|PENDING\n20+1|FAILED\n20+1.0|FAILED\n"
	for _, j := range jobs(t, mustParse(t, rows)) {
		got = append(got, j.ID)
	}
	if want := []string{"8_3", "9_[4-9%2]", "21"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestRealSacct(t *testing.T) {
	all := jobs(t, mustParse(t, sample(t, "slurm/sacct-parsable/gcm/sample-sacct-multiple-multiline.txt")))
	if j := all[2]; len(all) != 6 || all[1].GPUs != 1024 || j.ID != "201844" || j.State != "REQUEUED" ||
		j.GPUs != 256 || j.Account != "project1" {
		t.Errorf("got %d jobs, the third %+v", len(all), j)
	}
	// These two list only steps, whose state is not their job's.
	j := jobs(t, mustParse(t, sample(t, "slurm/sacct-parsable/gcm/sample-sacct-running-output.txt")))[0]
	if j.ID != "6539485" || j.ArrayJob != "6539191" || j.ArrayTask != "195" || j.GPUs != 1 || j.State != "" {
		t.Errorf("got %+v", j)
	}
	gcm := sample(t, "slurm/sacct-parsable/gcm/sample-sacct-output.txt")
	if j := jobs(t, mustParse(t, gcm))[0]; j.ID != "8084960" || j.GPUs != Unknown {
		t.Errorf("got %+v", j)
	}
}

func TestDamagedSacct(t *testing.T) {
	wantError(t, sacctOutput+"12|12|cut", "line 5:", "cut short")
	wantError(t, sacctOutput+"12", "line 5:", "cut short")
	wantError(t, strings.Replace(sacctOutput, "7.batch|", "6|6|cut\n7.batch|", 1), "line 3:", "cut short")
	wantError(t, strings.Replace(sacctOutput, "2025-03-01T10:30:00", "03/01/2025 10:30", 1), "line 4:", "Submit",
		"day or the month")
	wantError(t, "JobID           JobName\n------------ ----------\n7                 train\n", "--parsable2")
	wantError(t, strings.Replace(sacctOutput, "|11|", "|11.0|", 1), "line 4:", "spreadsheet")
	wantError(t, "JobID|State\n4.211E+03|FAILED\n", "line 2:", "not a job id")
	wantError(t, "JobName|State\ntrain|FAILED\n", "JobIDRaw")
}

func TestSacctQuotesNothingButASpreadsheetDoes(t *testing.T) {
	const tabs = "JobIDRaw\tAllocTRES\tJobName\n"
	const commas = "JobIDRaw,AllocTRES,JobName\n"
	for content, want := range map[string]string{
		tabs + "10\tgres/gpu=2\trun \"b\"\n":                              `10 2 run "b"`,
		tabs + "10\tgres/gpu=2\t\"a\n11\tgres/gpu=1\tb\"\n":               `10 2 "a; 11 1 b"`,
		tabs + "10\tgres/gpu=2\ta\tb\n":                                   "10 2 a\tb",
		"JobIDRaw;JobName;AllocTRES\n10;5\" a;b;gres/gpu=2\n":             `10 2 5" a;b`,
		"JobIDRaw,AllocTRES,State\n10,cpu=8,gres/gpu=2,node=1,FAILED\n":   "10 2 ",
		commas + "10,\"cpu=8,gres/gpu=2\",\"a, \"\"b\"\"\"\n,,\n":         `10 2 a, "b"`,
		commas + "10,\"cpu=8,gres/gpu=2\",\"a\nb\"\n11,gres/gpu=1,c\n":    "10 2 a\nb; 11 1 c",
		"JobName,JobIDRaw,AllocTRES,,\n\"a\nb\",10,gres/gpu=2,,\nc,11,\n": "10 2 a\nb; 11 -1 c",
		"JobIDRaw|AllocTRES|JobName\n10|gres/gpu=2|a &&\n./fit | tee\n":   "10 2 a &&\n./fit | tee",
		"JobIDRaw|State|AllocGRES\n10|FAILED|nvme:10,gpu:mi50:2\n":        "10 2 ",
		"JobIDRaw|User|AllocTRES\n10.0|ana|gres/gpu=2\n10.0||cpu=1\n":     "10 2 ",
	} {
		var got []string
		for _, j := range jobs(t, mustParse(t, content)) {
			got = append(got, fmt.Sprint(j.ID, " ", j.GPUs, " ", j.Name))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("got %q for %q", got, content)
		}
	}
	wantError(t, commas+"10,cpu=8,gres/gpu=2,node=1,train\n", "line 2:", "commas")
	wantError(t, commas+"10,gres/gpu=2,a\n4.211E+03,\"cpu=8,gres/gpu=2\",b\n", "line 3:", "not a job id")
}

func TestTheHourThatAutumnRepeats(t *testing.T) {
	for _, c := range []struct {
		zone, submit, start, end, elapsed string
		took                              time.Duration
		unsure                            int64
	}{
		{"Europe/Oslo", "2025-10-26T01:10:00", "2025-10-26T02:50:00", "2025-10-26T02:10:00", "", 20 * time.Minute, 0},
		{"Europe/London", "2025-10-26T00:10:00", "2025-10-26T01:50:00", "2025-10-26T01:10:00", "", 20 * time.Minute, 0},
		{"America/Chicago", "2025-11-02T00:10:00", "2025-11-02T01:50:00", "2025-11-02T01:10:00", "", 20 * time.Minute, 0},
		{"Europe/Oslo", "2025-10-26T01:10:00", "2025-10-26T02:10:00", "2025-10-26T02:50:00", "01:40:00", 100 * time.Minute, 0},
		{"Europe/Oslo", "2025-10-26T01:10:00", "2025-10-26T02:10:00", "2025-10-26T02:50:00", "", 40 * time.Minute, 1},
		{"Europe/Oslo", "2025-10-26T01:10:00", "2025-10-26T01:50:00", "2025-10-26T03:10:00", "", 140 * time.Minute, 0},
		{"Europe/Oslo", "2025-10-26T01:10:00", "2025-10-26T02:10:00+02:00", "2025-10-26T02:50:00+02:00", "", 40 * time.Minute, 0},
		{"Europe/Oslo", "2025-03-30T01:10:00", "2025-03-30T01:50:00", "2025-03-30T03:10:00", "", 20 * time.Minute, 0},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		content := fmt.Sprintf("JobID|Submit|Start|End|Elapsed\n1|%s|%s|%s|%s\n", c.submit, c.start, c.end, c.elapsed)
		f, err := Read(t.Context(), Source{Reader: strings.NewReader(content), Zone: zone})
		if err != nil {
			t.Fatal(err)
		}
		if j := jobs(t, f)[0]; j.End.Sub(j.Start) != c.took || f.UnsureHours != c.unsure {
			t.Errorf("%+v: got %s to %s, with %d unsure", c, j.Start, j.End, f.UnsureHours)
		}
		f.Close()
	}
}
