package releasetest

import (
	"fmt"
	"net"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// The deployment's one host and one job.
const (
	hostName = "gpu1"
	jobID    = "7"
)

// A deployment is one build's services on a database that it made itself. An upgraded database would
// not do, since it keeps the views and functions that a later build no longer creates.
type deployment struct {
	program
	stack   *stacktest.Stack
	origins map[string]string // where each service listens, by its command
}

func TestWhatADeploymentOffersIsKept(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		was := deploy(t, release)
		is := deploy(t, today(t))

		expectKept(t, "view columns", was.viewColumns(), is.viewColumns())
		expectKept(t, "SQL functions", was.functions(), is.functions())
		expectKept(t, "questions, parameters and columns", was.questions(), is.questions())
		expectKept(t, "metrics and labels", was.metrics(), is.metrics())

		paths := routedPaths(t, release.source)
		expectKept(t, "routes", was.answered(paths), is.answered(paths))
	})
}

func deploy(t *testing.T, b build) deployment {
	s := stacktest.Idle(t)
	s.Unmigrate()
	d := deployment{program: newProgram(t, b).connectedTo(s), stack: s, origins: map[string]string{}}
	d.run("migrate", "--database-url", s.URL(local.Owner))

	host := s.Host(hostName, simulate.MI210)
	host.Start(simulate.Process{Job: jobID, Granted: []int{0}, Uses: []int{0}})
	s.Must(host.Err)

	d.startService("ingest", "--metrics-listen", "--database-url", s.URL(local.Ingester))
	collector := d.startService("collect", "--metrics-listen", "--root", host.Root)
	d.startService("serve", "--listen")
	collector.await("it has scanned every source", func() bool {
		_, isReady := d.get("collect", "/readyz")
		return isReady
	})
	collector.await("the job is stored", func() bool { return len(s.Rows("SELECT job_id FROM jobs")) > 0 })
	d.wait()
	return d
}

// startService gives a command a free port with its listening flag, and returns once it listens there.
func (d deployment) startService(command, listenFlag string, args ...string) daemon {
	port, err := local.FreePort(0)
	must(d.T, err)
	address := fmt.Sprint("127.0.0.1:", port)
	d.origins[command] = "http://" + address

	service := d.start(append([]string{command, listenFlag, address}, args...)...)
	service.await("it listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return service
}
