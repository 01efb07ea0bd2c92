package web

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

type browser struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
	}
	for _, flag := range []string{
		"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync",
		"disable-dev-shm-usage",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	options = append(options, chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // Chromium refuses its sandbox to root
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx); err != nil {
		testenv.Missing(t, "chromium does not start: "+err.Error())
	}
	return browser{t, ctx}
}

func must[T any](b browser, action chromedp.Action[T]) T {
	b.Helper()
	result, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.Fatal(err)
	}
	return result
}

// follow takes steps that load another page, and returns its heading.
func (b browser) follow(steps ...chromedp.Action[chromedp.Void]) string {
	b.Helper()
	if _, err := chromedp.RunResponse(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
	return must(b, chromedp.Evaluate[string](`document.querySelector("h1").textContent`))
}

// browse uses smallFleet's pages as an operator would.
// With GPULEDGER_TEST_SCREENSHOTS it leaves pictures in that directory.
func browse(t *testing.T, server *Server) {
	b := newBrowser(t)
	console := chromedp.Console(b.ctx)
	if heading := b.follow(chromedp.Navigate(Link(server.Origin(), "secret"))); heading != "Fleet" {
		t.Fatalf("the link opens %q", heading)
	}
	if address := must(b, chromedp.Location()); address != server.Origin()+"/" {
		t.Errorf("the address stays %s", address)
	}
	b.follow(chromedp.SendKeys(chromedp.CSS("input[type=search]"), "<img\r"))
	if heading := b.follow(chromedp.Click(chromedp.CSS("tbody a"))); !strings.HasPrefix(heading, "Job 3 "+markup) {
		t.Errorf("the search leads to %q", heading)
	}
	if heading := b.follow(chromedp.Click(chromedp.CSS("#chain h2 a"))); !strings.HasPrefix(heading, "mi250x") {
		t.Errorf("the job's host is %q", heading)
	}

	b.follow(chromedp.Click(chromedp.CSS("nav a[href='/plan']")))
	b.follow(chromedp.SendKeys(chromedp.CSS("input[name=since]"), "2025-01-01"),
		chromedp.SendKeys(chromedp.CSS("input[name=add]"), "mi210=2\r"))
	const drawn = `document.querySelector(".answers b").textContent + document.querySelectorAll("g.p95 circle").length`
	if got := must(b, chromedp.Evaluate[string](drawn)); got != "Changes: add 2 hosts of MI210.7" {
		t.Errorf("the plan, and its number of points, is %q", got)
	}

	for _, path := range []string{
		"/", "/jobs", "/jobs/2", "/jobs/3", "/jobs/4", "/jobs/5", "/hosts/mi250x", "/hosts/cpx",
		"/hosts", "/findings", "/jobs/3?against=2", "/plan", "/plan?since=2025-01-01&growth=200%25&target-wait=10m",
	} {
		b.follow(chromedp.Navigate(server.Origin() + path))
		if light, dark := b.look(path, "light", 1328), b.look(path, "dark", 390); light == dark {
			t.Errorf("%s is %s both by day and by night", path, light)
		}
	}

	// The browser logs whatever it cannot load, or the policy forbids.
	must(b, chromedp.Evaluate[any](`console.log("done")`))
	for message, err := range console {
		if err != nil || message.Text == "done" {
			break
		}
		t.Errorf("the console says: %s", message)
	}
}

// look checks that the page fits a screen, and returns the colour of its background.
func (b browser) look(path, scheme string, width int64) string {
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{
		Name: "prefers-color-scheme", Value: scheme,
	}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
		b.Fatal(err)
	}
	must(b, chromedp.EmulateViewport(width, 800))
	if needed := must(b, chromedp.Evaluate[int64]("document.documentElement.scrollWidth")); needed > width {
		b.Errorf("%s needs %d pixels on a screen of %d", path, needed, width)
	}
	if dir := os.Getenv("GPULEDGER_TEST_SCREENSHOTS"); dir != "" {
		name := fmt.Sprintf("%s%s.png", scheme, strings.ReplaceAll(path, "/", "-"))
		if err := os.WriteFile(filepath.Join(dir, name), must(b, chromedp.FullScreenshot(100)), 0o644); err != nil {
			b.Error(err)
		}
	}
	return must(b, chromedp.Evaluate[string]("getComputedStyle(document.body).backgroundColor"))
}
