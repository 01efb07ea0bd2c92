package joblist

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// Few jobs are sorted, and many are read by an index. Both ways give each job once, in either direction.
func TestPagesOfFewAndOfManyJobs(t *testing.T) {
	s := stacktest.New(t)
	first := time.Now().Add(-time.Hour).Truncate(time.Second)
	var listing simulate.Scheduler
	for n := range mostSorted + 1 {
		listing.Jobs = append(listing.Jobs, &schema.Accounting{
			Job:         schema.Job{Scheduler: "slurm", JobID: fmt.Sprint(10_000 + n)},
			SubmittedAt: first.Add(time.Duration(n/7) * time.Second),
			User:        new(fmt.Sprint("user", n%2)),
			State:       new("PENDING"),
			AskedGPUs:   new(int32(1)),
		})
	}
	s.List("slurm", listing)
	db := s.Connect(local.Reader)

	for _, user := range []string{"", "user1"} {
		want := s.Rows(`SELECT job_key::text FROM jobs WHERE $1 IN ('', user_name)
			ORDER BY submitted_at DESC, job_id DESC`, user)
		find := func(window Window) *Page {
			window.Size = 1000
			page, err := Find(t.Context(), db, Filter{User: user}, window)
			s.Must(err)
			if page.Count != len(want) {
				t.Errorf("user %q has %d jobs, and a page counts %d", user, len(want), page.Count)
			}
			return page
		}

		page := find(Window{})
		down := page.Keys
		for page.Older != "" {
			page = find(Window{After: page.Older})
			down = append(down, page.Keys...)
		}
		up := page.Keys
		for page.Newer != "" {
			page = find(Window{Before: page.Newer})
			up = slices.Concat(page.Keys, up)
		}
		if len(want) < mostSorted/2 || !slices.Equal(down, want) || !slices.Equal(up, want) {
			t.Errorf("user %q has %d jobs, and the pages give %d and %d, or another order",
				user, len(want), len(down), len(up))
		}
	}
}
