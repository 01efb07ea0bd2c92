package web

import (
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/importer"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// markup is a user's text that would show if it were ever taken for HTML.
const markup = `<img src=x>"'&amp;</title>`

const sacctHeader = "JobIDRaw|Account|State|ExitCode|Submit|Start|End|AllocTRES\n"

func serve(s *stacktest.Stack, config Config) *Server {
	s.Helper()
	if config.Logger = s.Logger(); config.DatabaseURL == "" {
		config.DatabaseURL = s.URL(local.Reader)
	}
	if config.Timeout == 0 {
		config.Timeout = time.Minute
	}
	server, err := Listen("127.0.0.1:0", config)
	s.Must(err)
	s.Background(server.Run)
	return server
}

func get(t testing.TB, client *http.Client, url string) (status int, body string) {
	t.Helper()
	response, err := client.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

var tags = regexp.MustCompile(`<[^>]*>`)

// words returns a page's text, with one space for each run of tags and spaces.
func words(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(page, " "))), " ")
}

// smallFleet has a host of each shape, and a job for each way in which one is drawn.
func smallFleet(s *stacktest.Stack) {
	mi210 := s.Host("mi210", simulate.MI210)
	mi250x := s.Host("mi250x", simulate.MI250X)
	cpx := s.Host("cpx", simulate.MI300XCPX)
	twin := s.Host("mi210-twin", simulate.MI210)
	job := func(id, name string, rank int, granted []int, uses ...int) simulate.Process {
		return simulate.Process{
			Job: id, Name: name, User: "user" + id, Account: "physics", Rank: rank, Age: 20 * time.Minute,
			Granted: granted, Accessible: granted, Uses: uses, VRAM: 8 << 30, Env: simulate.Env{},
		}
	}
	for i, h := range []*simulate.Host{mi210, twin} {
		h.Start(job("1", "healthy", 2*i, []int{0, 1}, 0))
		h.Start(job("1", "healthy", 2*i+1, []int{0, 1}, 1))
	}
	// Rank 1 names a GPU that it does not have.
	first, second := job("2", "hidden", 0, []int{2, 3}, 2), job("2", "hidden", 1, []int{2, 3})
	first.Env["HIP_VISIBLE_DEVICES"], second.Env["HIP_VISIBLE_DEVICES"] = "0", "7"
	mi210.Launch(mi210.Start(first), 2, simulate.Timing{Kernel: "gemm", Calls: 3000, Timed: 30, Each: time.Millisecond})
	mi210.Start(second)

	stray := job("3", markup+"\u202e"+strings.Repeat("long", 100), 0, []int{4}, 5)
	stray.Accessible, stray.Account, stray.Env["HIP_VISIBLE_DEVICES"] = nil, markup, "5,"+markup
	mi250x.Launch(mi250x.Start(stray), 5,
		simulate.Timing{Kernel: markup + strings.Repeat("long", 1000), Calls: 1, Timed: 1, Each: time.Second})
	for rank := range 64 {
		cpx.Start(job("4", "partitions", rank, simulate.Span(0, 63), rank))
	}
	for _, h := range []*simulate.Host{mi210, twin, mi250x, cpx} {
		h.Recall()
	}

	trace := filepath.Join(s.TempDir(), "7_kernel_trace.csv")
	s.Must(os.WriteFile(trace,
		[]byte("Kind,Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp\nKERNEL_DISPATCH,1,traced_kernel,1000,3000\n"),
		0o600))
	importFile(s, importer.Config{Job: "5", Host: "traced"}, trace)
	accounting := strings.Replace(sacctHeader, "\n", "|NodeList\n", 1)
	for _, month := range []int{3, 9} { // the same id, months apart
		accounting += fmt.Sprintf("6|physics|FAILED|1:0|2025-%02d-01T09:59:00|"+
			"2025-%02[1]d-01T10:00:00|2025-%02[1]d-01T11:00:00|gres/gpu=8|mi210-twin\n", month)
	}
	importFile(s, importer.Config{Stdin: strings.NewReader(accounting)}, "-")
	s.Collect(mi210, twin, mi250x, cpx)
}

func importFile(s *stacktest.Stack, config importer.Config, path string) {
	config.Cluster, config.Out, config.Errors = simulate.Cluster, io.Discard, s.Output()
	config.Publish = func(ctx context.Context, subject string, message []byte) error {
		return bus.Publish(ctx, s.NATS, subject, message)
	}
	s.Must(importer.Run(s.Context(), config, []string{path}))
}
