package local

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Postgres refuses to run as root, and the user that it runs as instead may not be able
// to reach its directory by name, as under /root. So it is handed the open directory.
const home = "/proc/self/fd/3"

// spawn starts one of Postgres's programs with its output in the log.
func (p *Postgres) spawn(version, program string, args ...string) (*exec.Cmd, error) {
	path, err := PostgresProgram(version, program)
	if p.Programs != "" {
		path, err = filepath.Join(p.Programs, program), nil
	}
	if err != nil {
		return nil, err
	}
	dir, err := os.Open(p.Dir)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_SH); err != nil {
		return nil, fmt.Errorf("lock %s: %w", p.Dir, err)
	}

	log, err := os.OpenFile(p.Dir+".log", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(path, args...)
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C"}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGINT}

	if os.Geteuid() == 0 {
		account, err := user.Lookup("postgres")
		if err != nil {
			return nil, errors.New("as root, Postgres must run as the user postgres, and there is none: " +
				"add it, or run as another user")
		}
		uid, _ := strconv.Atoi(account.Uid)
		gid, _ := strconv.Atoi(account.Gid)
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := dir.Chown(uid, gid); err != nil {
			return nil, err
		}
	}
	return cmd, cmd.Start()
}

// PostgresProgram finds a program of the given major version, or else of the newest.
func PostgresProgram(version, program string) (string, error) {
	if version == "" {
		version = "[1-9][0-9]"
	}
	for _, pattern := range []string{"/usr/lib/postgresql/%s/bin/%s", "/usr/pgsql-%s/bin/%s"} {
		if found, _ := filepath.Glob(fmt.Sprintf(pattern, version, program)); len(found) > 0 {
			return found[len(found)-1], nil
		}
	}
	if path, err := exec.LookPath(program); err == nil {
		return path, nil
	}
	return "", fmt.Errorf("%s is not installed: "+
		"install Postgres 15 or later (on Debian, apt-get install postgresql)", program)
}

func (p *Postgres) logTail() string {
	log, _ := os.ReadFile(p.Dir + ".log")
	return strings.TrimSpace(string(log[max(0, len(log)-1000):]))
}
