package ask_test

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/read/ask"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// A paper is a fleet small enough to work out by hand.
// Its times are hours from a Monday's midnight, one to two weeks ago.
type paper struct {
	*stacktest.Stack
	monday time.Time
}

func newPaper(t testing.TB) paper {
	const week = 7 * 24 * time.Hour
	return paper{stacktest.New(t), time.Now().UTC().Add(-week).Truncate(week)} // Go's zero time is a Monday
}

func (p paper) at(hours float64) time.Time {
	return p.monday.Add(time.Duration(hours * float64(time.Hour)))
}

func (p paper) job(id, user string, from, to float64, granted, uses []int, busy int16, gib int64) simulate.PastJob {
	return simulate.PastJob{
		ID: id, Name: "job", User: user, Account: "team-" + user, From: p.at(from), To: p.at(to), Granted: granted,
		Uses: uses,
		Busy: func(time.Time) int16 { return busy }, VRAM: gib << 30,
	}
}

func (p paper) replay(h *simulate.Host, from, to float64, jobs ...simulate.PastJob) {
	h.Replay(simulate.Run{From: p.at(from), To: p.at(to), Jobs: jobs})
}

func (p paper) send(hosts ...*simulate.Host) {
	p.Helper()
	for _, h := range hosts {
		p.Must(h.Publish(p.Context(), p.NATS))
	}
	p.Wait()
}

// expect is Expect, with MONDAY standing for that day.
func (p paper) expect(sql string, want ...string) {
	p.Helper()
	p.Expect(strings.ReplaceAll(sql, "MONDAY", p.monday.Format("date '2006-01-02'")), want...)
}

func gpus(positions ...int) []int { return positions }

// run asks a question, and returns the rows of its answer after the header.
func (p paper) run(name string, arguments ...string) (header []string, rows [][]string, err error) {
	q, err := ask.Find(name)
	if err != nil {
		return nil, nil, err
	}
	var out bytes.Buffer
	if err := q.Run(p.Context(), &out, p.Reader, "csv", arguments); err != nil {
		return nil, nil, err
	}
	rows, err = csv.NewReader(&out).ReadAll()
	p.Must(err)
	return rows[0], rows[1:], nil
}

// answers checks some columns of what a command line gives.
func (p paper) answers(line, columns string, want ...string) {
	p.Helper()
	words := strings.Fields(line)
	header, rows, err := p.run(words[0], words[1:]...)
	p.Must(err)
	var got []string
	for _, row := range rows {
		var cells []string
		for column := range strings.FieldsSeq(columns) {
			cells = append(cells, row[slices.Index(header, column)])
		}
		got = append(got, strings.Join(cells, "|"))
	}
	if !slices.Equal(got, want) {
		p.Errorf("%s: %s\n got: %q\nwant: %q", line, columns, got, want)
	}
}
