package command

import (
	"fmt"
	"os"

	"github.com/gpuledger/gpuledger/internal/daemon/archive"
)

// OpenRoot unpacks a --root that is an archive of `gpuledger capture`, and points it at the result.
// Call remove when done with it.
func OpenRoot(root *string) (remove func(), err error) {
	if info, err := os.Stat(*root); err != nil || info.IsDir() { // the collector says what is missing
		return func() {}, nil
	}
	file, err := os.Open(*root)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	dir, err := archive.Unpack(file)
	if err != nil {
		return nil, fmt.Errorf("read the capture %s: %w", *root, err)
	}
	*root = dir
	return func() { _ = os.RemoveAll(dir) }, nil
}
