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
	_, err := s.Connect(local.Owner).Exec(s.Context(),
		"CREATE TABLE IF NOT EXISTS rules.ballast AS SELECT repeat('x', 1000) FROM generate_series(1, 2000)")
	s.Must(err)

	dump := exec.CommandContext(s.Context(), testenv.Program(s, "pg_dump"), s.URL(role))
	dump.Stderr = s.Output()
	pipe, err := dump.StdoutPipe()
	s.Must(err)
	s.Must(dump.Start())

	output := bufio.NewReader(pipe)
	for line := ""; !strings.HasPrefix(line, "COPY rules.ballast"); {
		line, err = output.ReadString('\n')
		s.Must(err)
	}

	return func() error {
		_, _ = io.Copy(io.Discard, output) // Wait tells of a failure
		return dump.Wait()
	}
}
