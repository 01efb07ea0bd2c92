package endtoend

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

type alert struct {
	Status              string
	Labels, Annotations map[string]string
}

// watchWithPrometheus has the shipped rules applied to a target. Alertmanager sends their alerts to the channel.
func (s shell) watchWithPrometheus(target string) <-chan alert {
	alerts := make(chan alert, 100)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Alerts []alert }
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			s.Error(err)
		}
		for _, a := range message.Alerts {
			alerts <- a
		}
	}))
	s.Cleanup(webhook.Close)

	manager := "127.0.0.1:" + s.freePort()
	s.start(testenv.Program(s, "prometheus-alertmanager"), "--web.listen-address", manager, "--cluster.listen-address=",
		"--storage.path", s.path("alertmanager"), "--config.file", s.write("alertmanager.yml", fmt.Sprintf(`
route: {receiver: hook, group_by: [host], group_wait: 0s}
receivers: [{name: hook, webhook_configs: [{url: %q}]}]`, webhook.URL)))

	s.start(testenv.Program(s, "prometheus"), "--web.listen-address", "127.0.0.1:"+s.freePort(),
		"--storage.tsdb.path", s.path("prometheus"), "--config.file", s.write("prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 5s, evaluation_interval: 1s}
rule_files: [%q]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}
scrape_configs: [{job_name: gpuledger, static_configs: [{targets: [%q]}]}]`,
			s.repository("deploy/prometheus/findings.yml"), manager, target)))
	return alerts
}

func TestACardsErrorReachesAWebhook(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s = s.with("GPULEDGER_DATA=" + s.path(dataDir))
	host := simulate.NewHost(s.path("gpu1"), "gpu1", simulate.MI210, time.Now())
	host.Start(simulate.Process{
		Job: "77", User: "ada", Granted: []int{0}, Accessible: []int{0}, Env: simulate.Env{"HIP_VISIBLE_DEVICES": "5"},
		Age: 10 * time.Minute,
	})
	s.must(host.Err)
	go host.KeepTime(t.Context(), 100*time.Millisecond)

	metrics := "127.0.0.1:" + s.freePort()
	alerts := s.watchWithPrometheus(metrics)
	s.start("gpuledger", "up", "--root", host.Root, "--host", "gpu1")
	s.wait()
	s.start("gpuledger", "ingest", "--metrics-listen", metrics)
	s.eventuallyAnswers("SELECT count(*) FROM gpu_errors", "8")
	s.write("gpu1/"+simulate.CardDir(2)+"/ras/umc_err_count", "ue: 1\nce: 0\n")

	select {
	case a := <-alerts:
		const want = "firing map[alertname:GpuledgerHostError cluster:default " +
			"code:HARDWARE_ERRORS host:gpu1 severity:critical]"
		got := fmt.Sprint(a.Status, " ", a.Labels)
		if got != want || !strings.Contains(a.Annotations["summary"], "gpu1") {
			t.Errorf("the first alert is %+v", a)
		}
	case <-time.After(hangLimit):
		t.Fatal("no alert came")
	}

	// No GPU is known to be free until a heartbeat has vouched for the host.
	s.eventuallyAnswers("SELECT count(*) FROM gpu_occupancy WHERE state = 'free'", "7")
	served := s.run("curl", "-fsS", "http://"+metrics+"/metrics")
	for _, want := range []string{
		`gpuledger_open_findings{cluster="default",code="NO_GPU_VISIBLE",host="gpu1",severity="error",subject="job"} 1`,
		`gpuledger_gpus{cluster="default",model="MI210",state="free"} 7`,
		`gpuledger_gpus{cluster="default",model="MI210",state="drained"} 0`,
	} {
		if !strings.Contains(served, want) || strings.Contains(served, `"ada"`) || strings.Contains(served, `"77"`) {
			t.Errorf("the metrics lack %s, or name a job or a user:\n%s", want, served)
		}
	}
	s.says("gpuledger ask drain", "scontrol update NodeName=gpu1 State=DRAIN", "1 uncorrectable")
}
