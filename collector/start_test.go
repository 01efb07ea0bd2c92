package collector_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/gpuledger/gpuledger/internal/demo/simulate"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// spoil puts a link to itself in a file's or a folder's place, which not even root can read.
func spoil(s *stacktest.Stack, h *simulate.Host, name string) (mend func()) {
	path := filepath.Join(h.Root, name)
	s.Must(os.Rename(path, path+".away"))
	s.Must(os.Symlink(path, path))
	return func() {
		s.Must(os.Remove(path))
		s.Must(os.Rename(path+".away", path))
	}
}

func TestSourcesThatFailFirstMayRecoverInAnyOrder(t *testing.T) {
	s := newStack(t)
	const errorsFile = "/ras/umc_err_count"
	for seed := range uint64(6) {
		h := s.Host(fmt.Sprint("gpu", seed), simulate.MI210)
		id := h.Start(simulate.Process{Job: fmt.Sprint(seed + 1), Granted: []int{2}, Uses: []int{2}})
		h.Write(simulate.CardDir(0)+errorsFile, "ue: 0\nce: 5\n")
		h.Write("dev/kmsg", "6,1,1,-;booting\n")
		h.Write("etc/slurm/gres.conf", "Name=gpu File=/dev/dri/renderD[128-135]\n")
		h.Write("var/lib/kubelet/pod-resources/kubelet.sock", "")
		h.Tick()

		random := rand.New(rand.NewPCG(seed, 0))
		topology := spoil(s, h, nodes[:len(nodes)-1])
		if seed == 0 {
			topology()
			topology = hang(s, h, nodes+"2/properties")
		}
		mends := []func(){
			topology,
			breakListing(s, h),
			spoil(s, h, "sys/fs/cgroup"),
			spoil(s, h, "etc/slurm/gres.conf"),
			spoil(s, h, "dev/kmsg"),
			spoil(s, h, procFile(id.PID, "environ")),
			spoil(s, h, simulate.CardDir(0)+errorsFile),
			spoil(s, h, simulate.CardDir(1)+"/gpu_busy_percent"),
			func() { h.Remove("var/lib/kubelet") },
			spoil(s, h, "proc/sys/kernel/random/boot_id"),
		}

		w := watch(s, h)
		for _, i := range random.Perm(len(mends)) {
			w.await(3)
			mends[i]()
		}
	}

	s.Eventually(`SELECT count(*) FROM hosts WHERE state = 'reporting' AND cards = 8 AND failing_sources = '{}'`, "6")
	s.Eventually(`SELECT count(*) FROM processes WHERE state = 'running' AND cardinality(used) = 1`, "6")
	s.Eventually(`SELECT count(DISTINCT host) FROM gpu_errors WHERE correctable = 5`, "6")
	s.Eventually(`SELECT count(DISTINCT host) FROM gpu_samples`, "6")
	s.Expect("SELECT error FROM source_failures WHERE error LIKE '%has a bug%'")
}
