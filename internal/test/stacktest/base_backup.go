package stacktest

import (
	"fmt"
	"os"
	"os/exec"

	"github.com/gpuledger/gpuledger/internal/demo/local"
)

// BaseBackup copies a running server to a folder, from which another can be started.
func BaseBackup(server *local.Postgres, to string, options ...string) error {
	program, err := local.PostgresProgram("", "pg_basebackup")
	if err != nil {
		return err
	}
	args := []string{"-d", server.URL(local.Superuser, "postgres"), "-D", to, "--checkpoint=fast", "--no-sync"}
	output, err := exec.Command(program, append(args, options...)...).CombinedOutput()
	if err == nil && os.Geteuid() == 0 {
		output, err = exec.Command("chown", "-R", "postgres:", to).CombinedOutput()
	}
	if err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}
