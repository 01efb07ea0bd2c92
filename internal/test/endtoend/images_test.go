package endtoend

import (
	"path/filepath"
	"regexp"

	"github.com/gpuledger/gpuledger/internal/test/probetest"
)

var sharedLibrary = regexp.MustCompile(`/[^\s:]+`)

// stageImage fills the directory layer with BusyBox, and with gpuledger and its probe as the Dockerfile lays them
// out. No registry can be reached, so this stands in for every image.
func (s shell) stageImage() {
	s.addToImage(s.binary, "usr/bin/gpuledger")
	s.addToImage(s.binary+"-collect", "usr/bin/gpuledger-collect")
	s.addToImage(probetest.Library(s), "usr/lib/gpuledger/libgpuledger-probe.so")
	s.addToImage("/bin/busybox", "bin/busybox")
	for _, command := range []string{"sh", "sleep", "cp", "mv", "dd", "id", "chown", "wget"} {
		s.symlink("busybox", "layer/bin/"+command)
	}
	s.run("install", "-d", "-m", "1777", "layer/data", "layer/tmp")
}

// addToImage also adds the libraries that a program needs.
func (s shell) addToImage(from, to string) {
	s.run("install", "-D", from, filepath.Join("layer", to))
	libraries, _ := s.try("ldd", from) // it fails for a static program
	for _, library := range sharedLibrary.FindAllString(libraries, -1) {
		s.run("install", "-D", library, filepath.Join("layer", library))
	}
}
