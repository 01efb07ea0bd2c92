package queries_test

import (
	"testing"

	"github.com/gpuledger/gpuledger/internal/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }
