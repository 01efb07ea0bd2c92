package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/gpuledger/gpuledger/collector"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/importer"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

const longHost = "a-rack-with-a-very-long-name-in-the-hall-of-the-north-"

// workFleet has what an operator would look for, and lookalikes that are not that.
func workFleet(s *stacktest.Stack) {
	one, two := s.Host(longHost+"0001", simulate.MI210), s.Host(longHost+"0002", simulate.MI210)
	run := func(id, user string, hoursAgo time.Duration, rank int) simulate.PastJob {
		from := one.Epoch.Add(-hoursAgo * time.Hour)
		return simulate.PastJob{
			ID: id, Name: "ÉTUDE", User: user, Account: "lab", Rank: rank, From: from, To: from.Add(time.Hour),
			Granted: simulate.Span(0, 3), Uses: simulate.Span(0, 3),
			Kernels: []simulate.PastKernel{{Name: "gemm", Share: 0.5, Takes: time.Millisecond}},
		}
	}
	for rank, h := range []*simulate.Host{one, two} {
		good, slow := run("4210", "user1", 6, rank), run("4211", "user1", 4, rank)
		h.Replay(simulate.Run{From: good.From, To: good.To, Jobs: []simulate.PastJob{good}})
		h.Replay(simulate.Run{
			From: slow.From, To: slow.To, Jobs: []simulate.PastJob{slow},
			Slowdown: map[int]float64{2: 1 + float64(rank)},
		})
	}

	var ailing []*simulate.Host
	for n := range 9 {
		ailing = append(ailing, s.Host(fmt.Sprint("ill", n), simulate.MI210))
	}
	s.Collect(append(ailing, one, two)...)
	for _, h := range ailing {
		h.Write(simulate.CardDir(2)+"/ras/umc_err_count", "ue: 1\nce: 0\n")
	}
	ailing[0].Remove(fmt.Sprint("sys/class/kfd/kfd/topology/nodes/", ailing[0].GPUs[7]))
	ailing[0].Write("sys/class/kfd/kfd/topology/generation_id", "9\n")
	s.Collect(ailing...)

	twin := s.CollectorConfig(s.Host("ill0", simulate.MI300X))
	twin.Cluster, twin.Once = "west", true
	s.Must(collector.Run(s.Context(), s.NATS, twin))

	submit(s, 1, 1, "user1", "FAILED", 2*day)
	submit(s, 2, 1, "user10", "FAILED", 2*day)
	submit(s, 3, 1, "user1", "FAILED", 20*day)
	submit(s, 100, jobsPerPage+5, "many", "COMPLETED", 30*day)
}

// submit imports jobs with successive ids, a minute apart.
func submit(s *stacktest.Stack, first, jobs int, user, state string, age time.Duration) {
	text := "JobIDRaw|JobID|JobName|User|State|Submit|Start|End|AllocTRES\n"
	for id := first; id < first+jobs; id++ {
		at := time.Now().Add(time.Duration(id)*time.Minute - age).Unix()
		text += fmt.Sprintf("%d|9000_%[1]d|secret-of-%s|%[2]s|%s|%d|%[4]d|%d|gres/gpu=1\n", id, user, state, at, at+60)
	}
	importFile(s, importer.Config{Stdin: strings.NewReader(text)}, "-")
	s.Wait()
}

// texts returns what the elements that a selector picks show, with | between them.
func (b browser) texts(selector string) string {
	b.Helper()
	return must(b, chromedp.Evaluate[string](fmt.Sprintf(`Array.from(document.querySelectorAll(%q),
		e => (e.innerText ?? e.textContent).trim().replace(/\s+/g, " ")).join("|")`, selector)))
}

func (b browser) shows(selector, want string) {
	b.Helper()
	if got := b.texts(selector); got != want {
		b.Errorf("%s at %s shows %q, want %q", selector, must(b, chromedp.Location()), got, want)
	}
}

func (b browser) click(selector string) string {
	b.Helper()
	return b.follow(chromedp.Click(chromedp.CSS(selector)))
}

// enter types into a field, and presses Enter.
func (b browser) enter(field, text string) string {
	b.Helper()
	return b.follow(chromedp.SendKeys(chromedp.CSS("[name="+field+"]:not([type=hidden])"), text+"\r"))
}

const listedJobs = "tbody td:first-child b"

func TestWorkInABrowser(t *testing.T) {
	s := stacktest.New(t)
	workFleet(s)
	origin := serve(s, Config{}).Origin()
	shared := newBrowser(t)
	try := func(job, path string, steps func(b browser)) {
		t.Run(job, func(t *testing.T) {
			b := browser{t, shared.ctx}
			must(b, chromedp.EmulateViewport(1280, 800))
			b.follow(chromedp.Navigate(origin + path))
			steps(b)
		})
	}

	try("one user's errors of last week", "/jobs", func(b browser) {
		b.click("tbody a[href='/jobs?user=user1']")
		b.shows(listedJobs, "4211|4210|1|3")
		must(b, chromedp.SendKeys(chromedp.CSS("select[name=verdict]"), "error"))
		b.enter("since", "7d")
		b.shows("#count", "1 job")
		b.shows("tbody td:nth-child(1), tbody td:nth-child(4)", "1 simulated task 9000_1|ended FAILED")
	})

	try("paging while jobs arrive", "/jobs?user=many", func(b browser) {
		submit(s, 200, 3, "many", "COMPLETED", 30*day)
		b.click("a[rel=next]")
		b.shows(listedJobs, "104|103|102|101|100")
		b.click("a[rel=prev]")
		b.shows("tbody tr:is(:first-child, :last-child) td:first-child b", "154|105")
		b.click("a[rel=prev]")
		b.shows(listedJobs+", a[rel=prev]", "202|201|200")
	})

	try("searching", "/", func(b browser) {
		key := s.Rows("SELECT left(job_key::text, 8) FROM jobs WHERE job_id = '4211'")[0]
		for typed, want := range map[string]string{
			"job 4211": "4211", "4211.0": "4211", key: "4211", "étude": "4211|4210",
		} {
			b.follow(chromedp.Navigate(origin))
			b.enter("q", typed)
			b.shows(listedJobs, want)
		}
	})

	try("comparing with the last good run", "/jobs/4211", func(b browser) {
		if heading := b.click("#good-run"); heading != "Job 4211 against 4210" {
			b.Errorf("the link leads to %q", heading)
		}
		b.shows("td.code.prose, td.kernel", "STRAGGLER|gemm")
		b.follow(chromedp.Navigate(origin + "/jobs/4210"))
		b.shows("#good-run", "")
		if heading := b.enter("against", "job 4211"); heading != "Job 4210 against 4211" {
			b.Errorf("the form leads to %q", heading)
		}
	})

	try("all findings and all hosts", "/", func(b browser) {
		b.shows(".brief + .note", "The first 8 of 10. See all open findings")
		b.click(".note a[href='/findings']")
		b.click("a[href='/findings?code=HARDWARE_ERRORS']")
		b.shows(".subject b", "ill0|ill1|ill2|ill3|ill4|ill5|ill6|ill7|ill8")
		b.click("nav a[href='/hosts']")
		b.shows("#count", "12 hosts; those with findings first")
	})

	try("the straggler", "/jobs/4211?cluster=simulated", func(b browser) {
		b.shows("#chain .next h2, .marks td div, td.marked",
			"Ranks and GPUs on "+longHost+"0002|▲2.00× slower|used · HIP 2")
		b.click(".chips a:not([aria-current])")
		b.shows("#chain .next h2, .marks, td.marked", "Ranks and GPUs on "+longHost+"0001")
	})

	try("the missing and the erring card, on one of two hosts of a name", "/hosts/ill0", func(b browser) {
		b.shows("main p a", "ill0 in simulated|ill0 in west")
		b.follow(chromedp.Navigate(origin + "/hosts/ill0?cluster=simulated"))
		b.click(".switch a:last-child")
		b.shows("g.faulty > text.flag, g.missing > text.strong", "✕ HARDWARE_ERRORS|MI210|✕ GPU_MISSING|missing")
		b.follow(chromedp.Navigate(origin + "/hosts?name=ill0"))
		b.shows(".hosts a > .soft.cut", "in simulated|in west")
	})

	try("telling long names apart on a phone", "/hosts?name=north", func(b browser) {
		must(b, chromedp.EmulateViewport(390, 800))
		b.shows(".hosts b", longHost+"0001|"+longHost+"0002")
		const isCut = `Array.from(document.querySelectorAll(".hosts b")).some(e => e.scrollWidth > e.clientWidth)`
		if must(b, chromedp.Evaluate[bool](isCut)) {
			b.Error("a name is cut")
		}
	})

	try("hover text by key and by tap", "/jobs/4210", func(b browser) {
		// Where the job's two samples fall depends on the time of day.
		const firstSample = `Array.from(document.querySelector(".plot").querySelectorAll("title"))
			.findIndex(title => title.textContent.includes("mean"))`
		steps := 1 + must(b, chromedp.Evaluate[int](firstSample))
		must(b, chromedp.SendKeys(chromedp.CSS(".plot"), strings.Repeat(kb.ArrowRight, steps)))
		if told := b.texts(".readout"); !strings.Contains(told, "mean 100%") {
			b.Errorf("the chart tells %q", told)
		}
		must(b, chromedp.Click(chromedp.CSS(".matrix th[title^=MI210]")))
		b.shows(".readout", "MI210 at 0000:05:00.0, renderD128")
	})

	try("the reload", "/hosts#count", func(b browser) {
		must(b, chromedp.SendKeys(chromedp.CSS("input[name=q]"), "half"))
		must(b, chromedp.SendKeys(chromedp.CSS("input[name=name]"), "typed"))
		s.Collect(s.Host("new", simulate.MI210))
		must(b, chromedp.Evaluate[bool](`document.dispatchEvent(new Event("visibilitychange"))`))
		must(b, chromedp.WaitReady(chromedp.CSS(".hosts li:nth-child(13)")))
		const kept = `document.activeElement.value + " " + document.querySelector("[name=q]").value`
		if got := must(b, chromedp.Evaluate[string](kept)); got != "typed half" {
			b.Errorf("the focused field and the search hold %q", got)
		}
	})

	t.Run("a user's own job", func(t *testing.T) {
		b, front := browser{t, shared.ctx}, loginProxy(s, "user1")
		if heading := b.follow(chromedp.Navigate(front + "/")); heading != "Jobs" {
			t.Errorf("a user starts at %q", heading)
		}
		b.shows(listedJobs, "4211|4210|1|3")
		b.click("tbody tr:nth-child(3) a")
		b.shows(".verdict b.code", "JOB_FAILED")

		others := s.Rows("SELECT job_key FROM jobs WHERE job_id = '2'")[0]
		for _, name := range []string{"2", others} {
			heading := b.follow(chromedp.Navigate(front + "/jobs/" + name))
			if !strings.HasPrefix(heading, "No such job") || strings.Contains(b.texts("body"), "user10") {
				t.Errorf("the job of user10 shows as %q: %s", heading, b.texts("body"))
			}
		}
	})
	t.Run("every route", func(t *testing.T) { walkRoutesAsUsers(t, s) })
}

// loginProxy stands in for one at which a user has logged in. It returns its origin.
func loginProxy(s *stacktest.Stack, user string) string {
	server := serve(s, Config{Proxy: Proxy{"X-Forwarded-User", []string{"127.0.0.1"}, []string{"ada"}}})
	target, err := url.Parse(server.Origin())
	s.Must(err)
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = "gpuledger.example.org"
		r.Out.Header.Set("X-Forwarded-User", user)
	}})
	s.Cleanup(front.Close)
	return front.URL
}

// userRoutes has, for each route, what a user gets from some of its pages.
var userRoutes = map[string]map[string]int{
	"/{$}": {"/": http.StatusOK}, // which leads to the jobs
	"/jobs": {
		"/jobs": http.StatusOK, "/jobs?q=secret": http.StatusOK, "/jobs?q=ill0&verdict=clean": http.StatusOK,
	},
	"/jobs/{job}": {
		"/jobs/100": http.StatusNotFound, "/jobs/OWN": http.StatusOK, "/jobs/OWN?against=100": http.StatusNotFound,
	},
	"/findings":     {"/findings": http.StatusOK},
	"/hosts":        {"/hosts": http.StatusForbidden},
	"/hosts/{host}": {"/hosts/ill1": http.StatusForbidden},
	"/plan":         {"/plan": http.StatusForbidden, "/plan?growth=10": http.StatusForbidden},
}

// One user comes through a proxy, and the other runs a server under their own login.
func walkRoutesAsUsers(t *testing.T, s *stacktest.Stack) {
	operator := loginProxy(s, "ada")
	for _, user := range []struct{ origin, job, other string }{
		{loginProxy(s, "user1"), "4211", "user10"},
		{serve(s, Config{DatabaseURL: s.UserURL("user10")}).Origin(), "2", "ÉTUDE"},
	} {
		for route := range (&Server{}).pages() {
			if userRoutes[route] == nil {
				t.Errorf("nobody has classed the route %s", route)
			}
			for path, status := range userRoutes[route] {
				path = strings.Replace(path, "OWN", user.job, 1)
				expectation{path, status, []string{"!" + user.other, "!secret-of-many"}}.check(t, user.origin)
				expectation{path, http.StatusOK, nil}.check(t, operator)
			}
		}
	}
}
