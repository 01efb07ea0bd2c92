package importer

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// unknownHost stands in for the host of a trace that names none. The refresh knows it too, in facts/grants.sql.
const unknownHost = "unknown"

// JobHosts returns the hosts of the jobs of an id that a collector or a scheduler has reported.
func JobHosts(ctx context.Context, db *pgx.Conn, cluster, job string) (hosts []string, err error) {
	const query = `SELECT array_agg(DISTINCT host) FROM jobs, unnest(hosts) host
		WHERE cluster = $1 AND job_id = $2 AND scheduler <> 'import'`
	err = db.QueryRow(ctx, query, cluster, job).Scan(&hosts)
	return hosts, err
}

// hostOf names the host of a traced process. Where nothing names one, it is the only host of the process's job.
func (im *importer) hostOf(ctx context.Context, p *process, file string) (string, error) {
	if host := cmp.Or(im.Host, p.Host, hostInName(file, p.PID)); host != "" {
		return host, nil
	}
	if im.Job == "" || im.JobHosts == nil {
		return unknownHost, nil
	}

	if im.jobHosts == nil {
		hosts, err := im.JobHosts(ctx)
		if err != nil {
			im.warn(file, "it names no host, and the hosts of job %s cannot be read, so its host is unknown: %v",
				im.Job, err)
		}
		im.jobHosts = append([]string{}, hosts...)
	}

	switch len(im.jobHosts) {
	case 0:
		return unknownHost, nil
	case 1:
		return im.jobHosts[0], nil
	}
	return "", fmt.Errorf("it names no host, and job %s ran on %s: say which with --host",
		im.Job, shortList(im.jobHosts))
}

// PyTorch's tensorboard_trace_handler names a trace HOST_PID.TIME.pt.trace.json, unless it is given a worker's name.
var torchName = regexp.MustCompile(`^(.+)_([1-9]\d*)\.\d+\.pt\.trace\.json(?:\.gz)?$`)

// hostInName believes such a name only if the pid in it is the traced one.
func hostInName(path string, pid int) string {
	parts := torchName.FindStringSubmatch(filepath.Base(path))
	if parts != nil && parts[2] == strconv.Itoa(pid) {
		return parts[1]
	}
	return ""
}
