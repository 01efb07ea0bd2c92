package simulate_test

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func TestTheFleetShowsEveryFindingAndNoOther(t *testing.T) {
	s := stacktest.New(t)
	fleet, err := simulate.NewFleet(t.TempDir())
	s.Must(err)
	ready := make(chan struct{})
	s.Background(func(ctx context.Context) error {
		return fleet.Run(ctx, s.NATS, "test", func() error { close(ready); return nil })
	})
	<-ready
	s.Wait()

	for job, want := range simulate.Findings() {
		got := s.Rows(`SELECT code FROM job_findings WHERE job_id = $1 AND (severity <> 'advice' OR code = ANY ($2))
			ORDER BY code`, job, want)
		if !slices.Equal(got, want) || len(s.Rows("SELECT FROM jobs WHERE job_id = $1", job)) != 1 {
			t.Errorf("job %s raised %v, want %v", job, got, want)
		}
	}
	s.Expect(`SELECT DISTINCT verdict FROM job_verdicts
		WHERE job_id IN ('4201', '4212', '4234', '4404', '4601', '4606') OR job_id BETWEEN '4300' AND '4305'`, "clean")

	files, _ := filepath.Glob(filepath.Join(testenv.Repository(t), "queries/findings/*.sql"))
	hostFiles, _ := filepath.Glob(filepath.Join(testenv.Repository(t), "queries/findings/hosts/*.sql"))
	var codes []string
	for _, file := range slices.Concat(files, hostFiles) {
		codes = append(codes, strings.ToUpper(strings.TrimSuffix(filepath.Base(file), ".sql")))
	}
	// These two would spoil the hours of their hosts, which the demo's other scenes rest on.
	codes = slices.DeleteFunc(codes, func(c string) bool { return c == "CLOCK_WRONG" || c == "DUPLICATE_HOST" })
	slices.Sort(codes)
	s.Expect(`SELECT code COLLATE "C" FROM job_findings UNION SELECT code FROM host_findings ORDER BY 1`, codes...)
}
