package formats

import (
	"regexp"
	"strings"
)

// A refusal says what a file is and what to run instead. Its kind is ErrUnknown or ErrNoLaunches.
type refusal struct {
	kind   error
	reason string
}

func (r refusal) Error() string { return r.reason }
func (r refusal) Unwrap() error { return r.kind }

const (
	runSacct = "import the output of sacct --parsable2"
	runWatch = "it has no history, so " + runSacct + ", or run `gpuledger watch slurm`"
)

// lookalikes are the files that users take for one that can be imported. Each is known by its first bytes.
var lookalikes = []struct {
	matches func(head string) bool
	refusal
}{
	{
		pattern(`(?m)^(JobId|NodeName|PartitionName|StepId)=\S+\s+\w+=`),
		refusal{ErrUnknown, "this is the output of scontrol, or Slurm's configuration: " + runWatch},
	},
	{
		pattern(`(?m)^ *JOBID[ |]+PARTITION[ |]+NAME[ |]+USER[ |]+ST\b`),
		refusal{ErrUnknown, "this is the output of squeue: " + runWatch},
	},
	{
		pattern(`(?m)^ *JobID(Raw)? .*\r?\n-+ -`),
		refusal{ErrUnknown, "sacct cuts values short to fit these columns, so run it with --parsable2"},
	},
	{
		pattern(`^\s*\{[\s\S]*"(openapi\\?/\w*v0\.0\.\d+|data_parser|derived_exit_code)"`),
		refusal{ErrUnknown, "this is Slurm's JSON, as from sacct --json: " + runSacct},
	},
	{
		pattern(`(?m)^ +(data_parser|derived_exit_code):`),
		refusal{ErrUnknown, "this is Slurm's YAML, as from sacct --yaml: " + runSacct},
	},
	{
		pattern(`^\s*\{\s*"(traceEvents|otherData)"[\s\S]*"BeginNs"\s*:`),
		refusal{ErrNoLaunches, "this is rocprof v1's results.json, which is for a trace viewer: " +
			"import the results.csv of the same run"},
	},
	{
		prefix("PK\x03\x04"),
		refusal{ErrUnknown, "this is a zip archive or a spreadsheet's workbook: unpack it, or save the sheet as CSV"},
	},
	{
		func(head string) bool { return len(head) > 257 && strings.HasPrefix(head[257:], "ustar") },
		refusal{ErrUnknown, "this is a tar archive: unpack it, and import the directory"},
	},
	{prefix("\x28\xb5\x2f\xfd"), refusal{ErrUnknown, "this is compressed with zstd: pipe it through zstdcat"}},
	{prefix("\xfd7zXZ\x00"), refusal{ErrUnknown, "this is compressed with xz: pipe it through xzcat"}},
	{pattern(`^BZh\d1AY&SY`), refusal{ErrUnknown, "this is compressed with bzip2: pipe it through bzcat"}},
}

func pattern(expression string) func(string) bool { return regexp.MustCompile(expression).MatchString }

func prefix(magic string) func(string) bool {
	return func(head string) bool { return strings.HasPrefix(head, magic) }
}

// explain replaces a parser's error if the file is one of the lookalikes.
func explain(err error, head string) error {
	for _, known := range lookalikes {
		if known.matches(head) {
			return known.refusal
		}
	}
	return err
}
