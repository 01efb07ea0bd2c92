package web

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/importer"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestThePlanningPage(t *testing.T) {
	s := stacktest.New(t)
	origin := serve(s, Config{}).Origin()
	check := func(query string, wantStatus int, want string) {
		t.Helper()
		status, page := get(t, http.DefaultClient, origin+"/plan"+query)
		if status != wantStatus || !strings.Contains(words(page), want) || strings.Contains(page, "<img src=x") {
			t.Errorf("%s gives %d, want %d and %q:\n%s", query, status, wantStatus, want, words(page))
		}
	}
	check("", http.StatusOK, "Choose any changes")
	check("?add=", http.StatusBadRequest, "A plan needs the scheduler's record")

	importFile(s, importer.Config{Stdin: strings.NewReader("JobIDRaw|State|Submit|Start|End|AllocTRES|NodeList\n" +
		"1|COMPLETED|2025-03-01T10:00:00|2025-03-01T10:00:00|2025-03-01T13:00:00|gres/gpu:mi210=4|a\n" +
		"2|COMPLETED|2025-03-01T10:00:00|2025-03-01T13:00:00|2025-03-01T14:00:00|gres/gpu:mi210=4|a\n")}, "-")
	s.Wait()
	check("?until=2025-03-31&target-wait=1h", http.StatusOK,
		"add 1 host, for a wait of 0 s; with one fewer it is 3.0 h")
	check("?until=2025-03-31&add=MI210=1", http.StatusOK, "hosts p50 p95 1 0 s 3.0 h plan: 2 0 s 0 s")
	check("?until=2025-03-31&add="+url.QueryEscape(markup), http.StatusBadRequest, "Choose from MI210")
	check("?until=soon", http.StatusBadRequest, `--until: "soon" is not a date`)
	check("?growth=%00", http.StatusBadRequest, "That is not a name")
}
