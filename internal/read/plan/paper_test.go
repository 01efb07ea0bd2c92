package plan_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/importer"
	"github.com/gpuledger/gpuledger/internal/read/plan"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// A paper is a fleet small enough to work out by hand. Its times are hours from a midnight some days ago.
type paper struct {
	*stacktest.Stack
	midnight time.Time
	hosts    []*simulate.Host
	runs     map[string]*simulate.Run
	listing  simulate.Scheduler
}

func newPaper(t *testing.T) *paper {
	t.Parallel()
	const day = 24 * time.Hour
	p := &paper{Stack: stacktest.New(t), midnight: time.Now().Add(-9 * day).Truncate(day)}
	p.runs = map[string]*simulate.Run{}
	_, err := p.Reader.Exec(t.Context(), "SET timezone = 'UTC'")
	p.Must(err)
	return p
}

func (p *paper) at(hours float64) time.Time {
	return p.midnight.Add(time.Duration(hours * float64(time.Hour)))
}

// host adds one whose collector watched from some hour on.
func (p *paper) host(name string, model simulate.Model, from float64) {
	p.hosts = append(p.hosts, p.Host(name, model))
	p.runs[name] = &simulate.Run{From: p.at(from), To: p.at(100)}
}

// A job holds GPUs from the first on. By default it is busy on all of them, with 1 GiB.
type job struct {
	host, partition      string
	ready, start, end    float64
	first, gpus, idle    int
	busy                 int16
	gib                  int64
	targets              []string
	kernelTakes          time.Duration
	isUnseen, isUnbooked bool
}

func (p *paper) jobs(jobs ...job) {
	for i, j := range jobs {
		id, held := fmt.Sprint(i+1), simulate.Span(j.first, j.first+j.gpus-1)
		seen := simulate.PastJob{
			ID: id, User: "ann", From: p.at(j.start), To: p.at(j.end), Granted: held, Uses: held[j.idle:],
			VRAM: max(j.gib, 1) << 30,
		}
		if j.busy > 0 {
			seen.Busy = func(time.Time) int16 { return j.busy }
		}
		if j.targets != nil {
			seen.Binaries = []schema.Binary{simulate.Program("/bin/work", j.targets...)}
		}
		if j.kernelTakes > 0 {
			seen.Kernels = []simulate.PastKernel{{Name: "gemm", Share: 0.5, Takes: j.kernelTakes}}
		}
		if run := p.runs[j.host]; run != nil && !j.isUnseen {
			run.Jobs = append(run.Jobs, seen)
		}
		if j.isUnbooked {
			continue
		}

		record := &schema.Accounting{
			Job: schema.Job{Scheduler: "slurm", JobID: id}, State: new("COMPLETED"), GPUCount: new(int32(j.gpus)),
			SubmittedAt: p.at(j.ready), StartedAt: &seen.From, EndedAt: &seen.To,
			Placement: &schema.Placement{Hosts: []string{j.host}},
		}
		if j.partition != "" {
			record.Partition = &j.partition
		}
		p.listing.Jobs = append(p.listing.Jobs, record)
	}

	for _, h := range p.hosts {
		h.Replay(*p.runs[h.Name])
		p.Must(h.Publish(p.Context(), p.NATS))
	}
	p.List("slurm", p.listing)
}

func (p *paper) importSacct(cluster, text string) {
	p.Must(importer.Run(p.Context(), importer.Config{
		Cluster: cluster, Stdin: strings.NewReader(text), Out: io.Discard, Errors: p.Output(),
		Publish: func(ctx context.Context, subject string, message []byte) error {
			return bus.Publish(ctx, p.NATS, subject, message)
		},
	}, []string{"-"}))
	p.Wait()
}

func (p *paper) try(request plan.Request, format string) (string, error) {
	study, err := plan.Read(p.Context(), p.Reader, request)
	if err != nil {
		return "", err
	}
	answer, err := study.Replay(p.Context())
	p.Must(err)
	write, err := plan.FindFormat(format)
	p.Must(err)
	var out strings.Builder
	p.Must(write(answer, &out, io.Discard))
	return out.String(), nil
}

// says checks that the table, or else the error, has some words. Spaces and line breaks do not count.
func (p *paper) says(request plan.Request, want ...string) (text string) {
	p.Helper()
	text, err := p.try(request, "table")
	if err != nil {
		text = err.Error()
	}
	flat := strings.Join(strings.Fields(text), " ")
	missing := slices.DeleteFunc(want, func(words string) bool { return strings.Contains(flat, words) })
	if len(missing) > 0 {
		p.Errorf("%+v lacks %q:\n%s", request, missing, text)
	}
	return flat
}
