package collector_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/schema"
)

// The devices are pipes here, and whoever opens one lets its waiting writer through.
func TestNeverOpensADevice(t *testing.T) {
	s := newStack(t)
	h := s.Host("node", simulate.MI210)
	devices := []string{"/dev/kfd", "/dev/dri/renderD128", "/dev/dri/card0"}
	opened := make(chan string, len(devices))
	for _, device := range devices {
		path := pipe(s, h, device)
		go func() {
			if writer, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
				opened <- device
				_ = writer.Close()
			}
		}()
		defer func() {
			if reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
				_ = reader.Close()
			}
		}()
	}
	h.Write("etc/slurm/gres.conf", "Name=gpu MultipleFiles=/dev/dri/card0,/dev/dri/renderD128\n")
	pid := h.Start(simulate.Process{Job: "1", Granted: []int{0}, Uses: []int{0}, Maps: devices}).PID
	s.Must(os.Symlink(h.Root, h.Root+"/"+procFile(pid, "root")))
	w := watch(s, h)
	s.Eventually("SELECT granted, used FROM job_hosts", "{2}|{2}")
	w.await(30)
	w.stop()
	if len(opened) > 0 {
		t.Errorf("the collector opened %s", <-opened)
	}
}

func TestLinksNoDatabaseAndRunsNoProgram(t *testing.T) {
	t.Parallel()
	const format = "{{.ImportPath}}: {{.Imports}} {{.CgoFiles}}"
	output, err := exec.Command("go", "list", "-deps", "-f", format, ".").Output()
	if err != nil || !strings.Contains(string(output), "gpuledger/collector:") {
		t.Fatalf("go list: %v", err)
	}
	for line := range strings.Lines(string(output)) {
		ours := strings.HasPrefix(line, "github.com/gpuledger/")
		if strings.HasPrefix(line, "github.com/jackc/") ||
			ours && (strings.Contains(line, "os/exec") || !strings.HasSuffix(line, " []\n")) {
			t.Errorf("the collector depends on %s", line)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	h := &simulate.Host{Root: t.TempDir()}
	h.Write("sys/empty", "")
	for want, config := range map[string]collector.Config{
		"must hold sys/ and proc/":  {Root: t.TempDir()},
		"positive spool size":       {Root: h.Root, Interval: -1},
		`cannot collect "SITE_[AB"`: {Root: h.Root, AllowEnv: schema.AllowList{"SITE_[AB"}},
		`"$PBS_JOBID" must be`:      {Root: h.Root, JobVariable: "$PBS_JOBID"},
		`"PBS_*" must be`:           {Root: h.Root, JobVariable: "PBS_*"},
	} {
		config.SpoolDir = t.TempDir()
		if err := collector.Run(t.Context(), nil, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}
