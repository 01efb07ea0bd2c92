package queries_test

import (
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }
