package stacktest

import (
	"bufio"
	"io"
	"os/exec"
	"strings"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

// StartBackup starts pg_dump as a role, and returns when that has all its locks. It keeps them until finish
// is called, because its output is left unread.
func (s *Stack) StartBackup(role string) (finish func() error) {
	s.Helper()
	// This table is too large for any buffer.
	s.Exec(`CREATE TABLE rules.zz_ballast AS SELECT repeat('x', 1000) FROM generate_series(1, 2000);
		ALTER TABLE rules.zz_ballast OWNER TO ` + local.Owner)

	dump := exec.CommandContext(s.Context(), testenv.Program(s, "pg_dump"), s.URL(role))
	dump.Stderr = s.Output()
	pipe, err := dump.StdoutPipe()
	s.Must(err)
	s.Must(dump.Start())

	output := bufio.NewReader(pipe)
	for line := ""; !strings.HasPrefix(line, "COPY rules.zz_ballast"); {
		line, err = output.ReadString('\n')
		s.Must(err)
	}

	return func() error {
		_, _ = io.Copy(io.Discard, output) // Wait tells of a failure
		return dump.Wait()
	}
}
