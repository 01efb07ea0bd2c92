package web

import (
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/importer"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// An expectation is a page's status, and words that it has. Those that start with ! it must not have.
type expectation struct {
	path   string
	status int
	words  []string
}

func (e expectation) check(t *testing.T, origin string) {
	t.Helper()
	status, page := get(t, http.DefaultClient, origin+e.path)
	text := words(page)
	var wrong []string
	for _, phrase := range e.words {
		if phrase, unwanted := strings.CutPrefix(phrase, "!"); strings.Contains(text, phrase) == unwanted {
			wrong = append(wrong, phrase)
		}
	}
	if status != e.status || wrong != nil {
		t.Errorf("%.100s: status %d, want %d; wrongly there or missing: %q\n%.3000s", e.path, status, e.status, wrong,
			text)
	}
}

func TestPages(t *testing.T) {
	s := stacktest.New(t)
	origin := serve(s, Config{}).Origin()
	checkAll := func(all ...expectation) func(*testing.T) {
		return func(t *testing.T) {
			for _, e := range all {
				e.check(t, origin)
			}
		}
	}
	t.Run("empty", checkAll(
		expectation{"/", 200, []string{"No hosts yet", "!Simulated"}},
		expectation{"/jobs", 200, []string{"No jobs yet"}},
		expectation{"/jobs/1", 404, []string{"No such job"}},
		expectation{"/hosts/a", 404, []string{"No such host"}},
		expectation{"/nothing", 404, []string{"No such page"}},
	))

	smallFleet(s)
	t.Run("fleet", checkAll(
		expectation{"/", 200, []string{
			"Simulated data", "Cards 32 on 4 hosts", "Job 2 simulated NO_GPU_VISIBLE", "user2 physics 0.7 0.3 50%",
			"MI300X CPX 64/64 held",
		}},
		expectation{"/?model=mi300x&last=90d", 200, []string{"Waste on MI300X", "!user2 physics"}},
		expectation{"/?model=mi400", 404, []string{"Choose from MI210"}},
	))
	t.Run("search", checkAll(
		expectation{"/jobs", 200, []string{"healthy user1 physics running", "2 hosts 4 of 4", "1 Mar 2025"}},
		expectation{"/jobs?q=+HEALTH+", 200, []string{"healthy", "!hidden"}},
		expectation{"/jobs?q=MI210-twin", 200, []string{"MI210 2/8 held", "healthy", "!hidden"}},
		expectation{"/jobs?q=no_gpu_visible", 200, []string{"hidden", "!healthy"}},
		expectation{"/jobs?show=findings", 200, []string{"hidden", "!healthy"}},
		expectation{"/jobs?show=running", 200, []string{"healthy", "!2025"}},
		expectation{"/jobs/?user=user2&host=MI210&finding=no-gpu-visible", 200, []string{"1 job", "hidden"}},
		expectation{"/jobs?account=phys", 200, []string{"0 jobs", "No job matches"}},
		expectation{"/jobs?verdict=clean", 200, []string{"2 jobs", "healthy", "!hidden", "!2025 "}},
		expectation{"/jobs?verdict=Unknown&state=running", 200, []string{"0 jobs"}},
		expectation{"/jobs?state=failed&since=2025-03-01&until=2025-03-01", 200, []string{"1 job", "1 Mar 2025"}},
		expectation{"/jobs?verdict=fine", 400, []string{"Choose from problem, error"}},
		expectation{"/jobs?since=01/02/2025", 400, []string{"the day or the month first"}},
		expectation{"/jobs?after=1_x", 400, []string{"damaged"}},
		expectation{"/jobs?q=%25", 200, []string{"No job matches"}},
		expectation{"/findings?page=9", 200, []string{"past the end", "!None is open", "!0 findings", "Previous"}},
		expectation{"/hosts?page=9", 200, []string{"past the end", "!No such host", "!0 hosts", "Previous"}},
		expectation{"/jobs?page=2", 200, []string{"No job matches", "Newer"}},
		expectation{"/jobs?page=-99999999999999999999", 200, []string{"healthy"}},
		expectation{"/jobs?q=%00", 400, []string{"not a name"}},
		expectation{"/jobs/%ff", 400, nil},
		expectation{"/jobs?q=" + strings.Repeat("x", 2000), 400, nil},
	))
	t.Run("job", checkAll(
		expectation{"/jobs/1", 200, []string{
			"Nothing wrong was found", "Ranks 0-3 2 hosts", "on mi210", "used · HIP 0 HIP 1", "highest 8 GiB",
		}},
		expectation{"/jobs/healthy?host=mi210-twin", 200, []string{"on mi210-twin", "Rank 3 pid", "!Rank 1 pid"}},
		expectation{"/jobs/2", 200, []string{
			"NO_GPU_VISIBLE ✕ error", "2 GPUs: 4-5 0 GPUs −2 0 GPUs", "· · hidden from HIP H hidden from HIP H · · · ·",
			"rank 0 ▲ nobody",
			"lowest 0%", "gemm 100% ≈ 3 s 1 ms 3,000 30", "1 healthy user1 mi210 2-3",
		}},
		expectation{"/jobs/3", 200, []string{markup + `\u202elong`, "OUTSIDE_ALLOCATION", " ! not granted"}},
		expectation{"/jobs/4", 200, []string{"Ranks 0-63", "64 GPUs: 2-65", "Rank 63"}},
		expectation{"/jobs/5", 200, []string{"No verdict", "No samples", "traced_kernel 100% 2 µs"}},
		expectation{"/jobs/6", 200, []string{"That fits several jobs"}},
		expectation{"/jobs/66", 404, []string{"The nearest"}},
	))
	t.Run("host", checkAll(
		expectation{"/hosts/mi210", 200, []string{
			"CPU node 1", "Hive 2 · 4 cards", "Node 4: used, job 2", "Node 5: idle, job 2", "Node 6: free", "8 × MI210",
		}},
		expectation{
			"/hosts/mi250x?last=24h", 200,
			[]string{"Hive 1 · 8 cards", "XGMI from 0000:05:00.0 to 0000:e5:00.0, 50 GB/s"},
		},
		expectation{"/hosts/cpx", 200, []string{"CPX NPS1", "Node 65: used, job 4", "!: free"}},
	))
	t.Run("links", func(t *testing.T) { followLinks(t, origin) })
	t.Run("browser", func(t *testing.T) { browse(t, serve(s, Config{Token: "secret"})) })

	accounting := sacctHeader
	for n := range jobsPerPage + 1 {
		accounting += fmt.Sprintf("%d|paged|COMPLETED|0:0|2025-05-01T10:00:00|"+
			"2025-05-01T10:%02d:00|2025-05-01T12:00:00|gres/gpu=1\n", 700+n, n)
	}
	importFile(s, importer.Config{Stdin: strings.NewReader(accounting)}, "-")
	s.Wait()
	t.Run("paging", checkAll(
		expectation{"/jobs?q=paged", 200, []string{"750 simulated", "701 simulated", "!700", "Older", "!Newer"}},
		expectation{"/jobs?q=700&verdict=unknown", 200, []string{"700 simulated", "!Older"}},
		expectation{"/jobs?account=paged&verdict=unknown", 200, []string{"51 jobs", "Older", "!700 simulated"}},
		expectation{"/jobs?q=paged&page=2", 200, []string{"700 simulated", "!701", "Newer", "!Older"}},
		expectation{"/jobs/700", 200, []string{"No verdict", "COMPLETED", "The chain is unknown"}},
	))

	t.Run("tone", func(t *testing.T) {
		for job, tone := range map[string]string{"2": "error", "1": "good", "700": "advice"} {
			_, page := get(t, http.DefaultClient, origin+"/jobs/"+job)
			if !strings.Contains(page, `"panel verdict `+tone+`"`) {
				t.Errorf("the verdict on job %s is not drawn as %s: %.500s", job, tone, words(page))
			}
		}
	})

	s.Exec(`INSERT INTO ledger.failure
			(host_key, run_id, source, since_ns, seq, uptime_ns, read_at, error, code, is_over)
		SELECT host_key, run_id, 'processes', 0, 1, 0, now(), 'the read hangs', 'unreadable', false
		FROM ledger.host JOIN cache.host USING (host_key) WHERE host = 'mi210-twin'`)
	t.Run("blind", checkAll(
		expectation{"/jobs?q=mi210-twin", 200, []string{"MI210 use unknown", "!held"}},
		expectation{"/hosts/mi210-twin", 200, []string{"Node 6: unknown", "!: free", "!: idle"}},
	))

	s.Exec("UPDATE ledger.run SET received_at = received_at - interval '1 hour'")
	t.Run("silent", checkAll(
		expectation{"/", 200, []string{"4 silent", "!held"}},
		expectation{"/hosts/mi210", 200, []string{"COLLECTOR_SILENT", "Node 6: unknown", "!: free", "!: used"}},
		expectation{"/jobs/1", 200, []string{"State unknown"}},
	))
}

var reference = regexp.MustCompile(`(?:href|src)="([^"#]*)`)

// miswritten matches a user's markup, a value that the templates refused, or a pointer.
var miswritten = regexp.MustCompile(`<img src=x|ZgotmplZ|0xc0`)

// followLinks visits every page that can be reached from the first, once for each set of parameters.
func followLinks(t *testing.T, origin string) {
	seen := map[string]bool{"/[]": true}
	for queue, next := []string{origin + "/"}, 0; next < len(queue); next++ {
		here, _ := url.Parse(queue[next])
		status, page := get(t, http.DefaultClient, queue[next])
		if status != http.StatusOK || miswritten.MatchString(page) {
			t.Errorf("%s: status %d: %.500s", here, status, words(page))
		}
		for _, match := range reference.FindAllStringSubmatch(page, -1) {
			target, err := here.Parse(html.UnescapeString(match[1]))
			if err != nil || fmt.Sprint("http://", target.Host) != origin {
				t.Fatalf("%s links to %s", here, match[1])
			}
			if kind := fmt.Sprint(target.Path, slices.Sorted(maps.Keys(target.Query()))); !seen[kind] {
				seen[kind], queue = true, append(queue, target.String())
			}
		}
	}
}
