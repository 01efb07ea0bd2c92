package upgradetest

import (
	"archive/zip"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/migrations"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

type answer struct {
	Query string
	Rows  []string
}

type fixture struct {
	*stacktest.Stack
	dir string
}

// Nothing in a fixture is ever old enough to be dropped.
var keepAll = ingest.Config{LaunchDays: 100_000, SampleDays: 100_000}

func TestWhatEarlierReleasesStoredOpens(t *testing.T) {
	dirs, _ := filepath.Glob("testdata/*")
	if len(dirs) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, dir := range dirs {
		t.Run(dir+"/database", func(t *testing.T) {
			f := fixture{stacktest.Idle(t), dir}
			dump, err := fs.ReadFile(f.open("database.zip"), "database.sql")
			f.Must(err)
			f.Unmigrate()
			f.Exec(string(dump))
			f.Exec(hourOfTheFuture)
			f.Must(migrations.Apply(t.Context(), f.URL(local.Owner)))
			f.takeBackHourOfTheFuture()
			f.Upgrade("facts", "jobs", "hosts") // even if no rule has changed since that release
			f.Ingest(keepAll)
			f.publishMessages() // they are in it already, and must be known
			f.expectAnswers(true)
		})
		t.Run(dir+"/messages", func(t *testing.T) {
			f := fixture{stacktest.New(t), dir}
			f.publishMessages()
			f.expectAnswers(false)
		})
		t.Run(dir+"/spool", func(t *testing.T) {
			f := fixture{stacktest.New(t), dir}
			copied := t.TempDir()
			f.Must(os.CopyFS(copied, f.open("spool.zip")))
			spool, err := bus.OpenSpool(copied, 1<<30)
			f.Must(err)
			defer spool.Close()
			stop := f.Background(func(ctx context.Context) error {
				spool.Send(ctx, f.NATS, f.Logger())
				return nil
			})
			defer stop()
			f.Must(spool.Drain(t.Context(), 5*time.Minute))
			if _, dropped := spool.State(); dropped.Facts != 0 || dropped.Detail != 1 {
				t.Errorf("it was stored with one drop of detail, and now has %+v", dropped)
			}
			f.expectAnswers(false)
		})
	}
}

// A clock that was ahead could leave hours beyond any partition.
const hourOfTheFuture = `INSERT INTO cache.hour
	SELECT new.* FROM cache.hour old, jsonb_populate_record(old, '{"hour": "2099-01-01Z"}') new LIMIT 1`

func (f fixture) takeBackHourOfTheFuture() {
	kept, err := f.Admin.Exec(f.Context(), "DELETE FROM cache.hour WHERE hour = '2099-01-01Z'")
	if err != nil || kept.RowsAffected() != 1 {
		f.Errorf("the migration kept %d of 1 hour of the future: %v", kept.RowsAffected(), err)
	}
}

func (f fixture) open(name string) fs.FS {
	archive, err := zip.OpenReader(filepath.Join(f.dir, name))
	f.Must(err)
	f.Cleanup(func() { _ = archive.Close() })
	return archive
}

// A message's file is NUMBER/SUBJECT.
func (f fixture) publishMessages() {
	archive := f.open("messages.zip")
	names, err := fs.Glob(archive, "*/*")
	f.Must(err)
	for _, name := range names {
		payload, err := fs.ReadFile(archive, name)
		f.Must(err)
		f.Must(bus.Publish(f.Context(), f.NATS, path.Base(name), payload))
	}
}

// Rollups leave out what arrives a year late, so only the database can keep its own.
func (f fixture) expectAnswers(withRollups bool) {
	text, err := os.ReadFile(filepath.Join(f.dir, "answers.json"))
	f.Must(err)
	var answers []answer
	f.Must(json.Unmarshal(text, &answers))
	f.Wait()
	for _, a := range answers {
		if withRollups || !strings.Contains(a.Query, "job_usage") {
			f.Expect(a.Query, a.Rows...)
		}
	}
}
