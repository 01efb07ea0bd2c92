package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
)

// The variables of whoever runs the tests are no settings of this program.
func TestMain(m *testing.M) {
	os.Clearenv()
	m.Run()
}

// resolve runs a program of two commands, and returns what the first was given.
func resolve(t *testing.T, file string, env map[string]string, args ...string) (got string, err error) {
	path := filepath.Join(t.TempDir(), "gpuledger.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range env {
		t.Setenv(name, value)
	}
	root := &cobra.Command{Use: "gpuledger", SilenceErrors: true, SilenceUsage: true}
	root.PersistentFlags().String("config", path, "")
	root.SetFlagErrorFunc(ExplainFlag)
	collect, ingest := &cobra.Command{Use: "collect"}, &cobra.Command{Use: "ingest"}
	ingest.Flags().Int("replicas", 1, "")
	flags := collect.Flags()
	flags.String("nats-url", "", "")
	host := flags.String("host", "here", "")
	once := flags.Bool("once", false, "")
	allow := flags.StringSlice("allow-env", nil, "")
	interval, size := flags.Duration("interval", time.Second, ""), new(int64)
	BytesVar(flags, size, "spool-size", 1, "")
	collect.RunE = func(cmd *cobra.Command, _ []string) error { return Apply(cmd) }
	root.AddCommand(collect, ingest)
	root.SetArgs(append([]string{"collect"}, args...))
	err = root.Execute()
	return fmt.Sprint(*host, " ", *once, *allow, *interval, *size), err
}

func TestAFlagBeatsAVariableBeatsTheFile(t *testing.T) {
	got, err := resolve(t, "host: file\ninterval: 3s\nspool-size: 3KiB\nreplicas: 3\n",
		map[string]string{"GPULEDGER_HOST": "variable", "GPULEDGER_INTERVAL": "2s"}, "--host", "flag")
	if want := "flag false [] 2s 3072"; got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFilesAsPeopleTypeThem(t *testing.T) {
	for name, file := range map[string]string{
		"clean":     "host: 007\nonce: true\nallow-env: [A, B_*]\nspool-size: 1MB\n",
		"Windows":   "\ufeffhost: 007\r\n\r\nonce: true\r\nallow-env: A,B_*\r\nspool-size: 1MB",
		"spellings": "Host: '007'\nONCE: Yes\nallow_env: A, B_*\nspool_size: 1 mb\n",
		"documents": "# Site\n---\nhost: \"007\" # quoted\nonce: on\nnats-url:\n---\nallow-env:\n  - A\n  - B_*\n" +
			"spool-size: 1000000\n",
	} {
		if got, err := resolve(t, file, nil); got != "007 true [A B_*] 1s 1000000" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAMistakeIsNamedWithTheNearestSetting(t *testing.T) {
	for _, c := range []struct{ file, variable, flag, want string }{
		{file: "host: a\nspool-sise: 1MB", want: `line 2: "spool-sise" is not a setting: did you mean spool-size?`},
		{file: "nats:\n  url: tls://a", want: "line 1: settings are not nested: did you mean nats-url?"},
		{file: "host: a\nHOST: b", want: "line 2: host is set twice"},
		{file: "host=a", want: "line 1: write each setting as `name: value`"},
		{file: "interval: 5", want: "interval in "},
		{variable: "GPULEDGER_REPLICA", want: "GPULEDGER_REPLICA is not a setting: did you mean GPULEDGER_REPLICAS?"},
		{variable: "GPULEDGER_SPOOL_SIZE", want: "GPULEDGER_SPOOL_SIZE: invalid argument"},
		{flag: "--intervall=2s", want: `gpuledger collect has no flag "intervall": did you mean --interval?`},
		{flag: "-nats-url", want: "did you mean --nats-url?"},
	} {
		t.Run(c.want, func(t *testing.T) {
			if c.variable != "" {
				t.Setenv(c.variable, "many")
			}
			_, err := resolve(t, c.file, nil, strings.Fields(c.flag)...)
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestOthersVariablesAreLeftAlone(t *testing.T) {
	env := map[string]string{
		"GPULEDGER_PROBE_KEEP": "2", "GPULEDGER_NATS_SERVICE_HOST": "10.0.0.1",
		"GPULEDGER_NATS_PORT": "tcp://10.0.0.1:4222",
	}
	if _, err := resolve(t, "", env); err != nil {
		t.Error(err)
	}
}
