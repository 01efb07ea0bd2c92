package check

import (
	"fmt"
	"net"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"

	"github.com/gpuledger/gpuledger/internal/bus"
)

const gib = 1 << 30

// space returns the bytes that a service could still write in a directory, and the size of its file system.
func space(dir string) (free, size float64, err error) {
	var disk unix.Statfs_t
	err = unix.Statfs(dir, &disk)
	return float64(disk.Bavail) * float64(disk.Bsize), float64(disk.Blocks) * float64(disk.Bsize), err
}

// databaseDisk finds the data directory through the process that serves this connection, since a reader is not told.
func (r *Report) databaseDisk(db *pgx.Conn, p postgres) {
	holds := fmt.Sprintf("the database holds %.1f GiB", float64(p.Bytes)/gib)
	dir := fmt.Sprintf("/proc/%d/cwd", p.PID)
	address, isTCP := db.PgConn().Conn().RemoteAddr().(*net.TCPAddr)
	isHere := (!isTCP || address.IP.IsLoopback()) && exists(filepath.Join(dir, "PG_VERSION"))
	free, size, err := space(dir)
	if !isHere || err != nil {
		r.skip("database disk", holds+"; only root on its own machine can see how much room is left")
		return
	}

	// Below this, one checkpoint's worth of log can fill it.
	const least = 2 * gib
	const mend = "make room, or lower sample-days and launch-days"
	found := fmt.Sprintf("%s, and %.1f GiB are free", holds, free/gib)
	switch {
	case free < least:
		r.fail("database disk", found, mend)
	case free < size/10:
		r.warn("database disk", found, mend)
	default:
		r.pass("database disk", "%s", found)
	}
}

func (r *Report) brokerDisk(store string, streams []bus.Waiting) {
	free, _, err := space(store)
	if err != nil {
		r.skip("broker disk", "its store is not on this machine")
		return
	}

	var needed float64
	for _, stream := range streams {
		needed += float64(stream.MaxBytes) - float64(stream.Bytes)
	}
	found := fmt.Sprintf("%.1f GiB are free in %s, and the streams may grow by %.1f", free/gib, store, needed/gib)
	if free < needed {
		r.warn("broker disk", found, "make room, or lower stream-size")
	} else {
		r.pass("broker disk", "%s", found)
	}
}
