package formats

import (
	"archive/tar"
	"errors"
	"strings"
	"testing"
)

func TestARefusalNamesTheFile(t *testing.T) {
	var archive strings.Builder
	if err := tar.NewWriter(&archive).WriteHeader(&tar.Header{Name: "prof/results.csv"}); err != nil {
		t.Fatal(err)
	}
	for content, want := range map[string]string{
		"JobId=7 JobName=a\n   Partition=gpu AllocNode:Sid=n1:5\n":             "scontrol",
		"JobId=10 JobName=a JobState=RUNNING ReqTRES= AllocTRES=cpu=1\n":       "scontrol",
		"NodeName=n1 Arch=x86_64\n   State=IDLE\n":                             "scontrol",
		"   JOBID PARTITION NAME USER ST TIME\n   7 gpu a ana R 0:01\n":        "squeue",
		`{"meta": {"plugin": {"type": "openapi\/dbv0.0.38"}}, "jobs": []}`:     "sacct --json",
		`{"jobs": [{"account": "a", "derived_exit_code": {}}], "meta": {}}`:    "sacct --json",
		"jobs:\n  - account: a\n    derived_exit_code:\n":                      "sacct --yaml",
		`{ "traceEvents":[{},{"ph":"X","name":"k","args":{"BeginNs":"100"}}]}`: "results.csv",
		"PK\x03\x04\x14\x00":     "workbook",
		zipped(archive.String()): "tar archive",
		"\x28\xb5\x2f\xfd\x04":   "zstdcat",
	} {
		_, err := parse(t, content)
		if _, isNamed := errors.AsType[refusal](err); !isNamed || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q, for %.60q", err, want, content)
		}
	}
}
