package queries_test

import (
	"testing"
	"time"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestEachHostFindingHasAHealthyTwin(t *testing.T) {
	s := stacktest.New(t)
	const lastNode = "sys/class/kfd/kfd/topology/nodes/9"
	var hosts []*simulate.Host
	host := func(name string, model simulate.Model) *simulate.Host {
		hosts = append(hosts, s.Host(name, model))
		return hosts[len(hosts)-1]
	}

	host("not-in-kfd", simulate.MI210).Remove(lastNode)
	passedOn := host("given-to-a-vm", simulate.MI210)
	passedOn.Remove(lastNode)
	passedOn.Write(simulate.CardDir(7)+"/uevent", "DRIVER=vfio-pci\nPCI_CLASS=120000\nPCI_ID=1002:740F\n")
	vanished, divided := host("vanished", simulate.MI210), host("divided", simulate.MI300X)

	erring, oldErrors := host("erring", simulate.MI210), host("old-errors", simulate.MI210)
	oldErrors.Write(simulate.CardDir(0)+"/ras/umc_err_count", "ue: 0\nce: 12\n")

	drifted := simulate.MI210
	drifted.Firmware--
	host("drifted", drifted)
	host("one-of-a-kind", simulate.MI250X)

	host("login", simulate.MI210).Start(simulate.Process{User: "user9", Uses: []int{1}})
	host("only-rocminfo", simulate.MI210).Start(simulate.Process{User: "user9"})
	s.Collect(hosts...)

	vanished.Remove(lastNode)
	vanished.Remove(simulate.CardDir(7))
	divided.Install(simulate.MI300XCPX)
	erring.Write(simulate.CardDir(1)+"/ras/umc_err_count", "ue: 0\nce: 3\n")
	for name, last := range map[string]time.Duration{"silent": 10 * time.Minute, "just-heard": 0} {
		h := s.Host(name, simulate.MI210)
		h.Replay(simulate.Run{From: h.Epoch.Add(-20 * time.Minute), To: h.Epoch.Add(-last)})
		s.Must(h.Publish(t.Context(), s.NATS))
	}
	s.Collect(vanished, divided, erring, oldErrors)

	s.Expect(`SELECT host, code, severity, regexp_replace(evidence, '(, since|, the last| was read) .*', '')
		FROM host_findings WHERE fix <> '' ORDER BY 1, 2`,
		"drifted|FIRMWARE_DRIFT|warning|8 of its MI210 cards have microcode 91, where 69 of 77 in the cluster have 92.",
		"erring|HARDWARE_ERRORS|warning|The card at 0000:25:00.0 had 0 uncorrectable and 3 correctable errors",
		"login|UNSCHEDULED_USE|warning|user9 used GPU node 3 outside any job",
		"not-in-kfd|GPU_MISSING|error|The MI210 at 0000:e5:00.0 is on the bus but not in KFD.",
		"silent|COLLECTOR_SILENT|warning|The last heartbeat",
		"vanished|GPU_MISSING|error|The MI210 at 0000:e5:00.0 is gone")
}
