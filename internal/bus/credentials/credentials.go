// Package credentials issues NATS keys, and writes what each may do in the broker's own notation.
//
// A directory is the whole state: whatever key lies in it is let in.
//
//	ingester.nk importer.nk status.nk
//	nodes/CLUSTER/HOST.nk
//	watchers/CLUSTER.nk
//	authorization.conf
package credentials

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nats-io/nkeys"

	"github.com/gpuledger/gpuledger/internal/daemon/wholefile"
	"github.com/gpuledger/gpuledger/internal/text/hostlist"
)

// AuthorizationFile is the name of the file that the broker includes. It holds no secret.
const AuthorizationFile = "authorization.conf"

const extension = ".nk"

// A Request names the keys that must exist beside those of the ingester, the importer and status.
type Request struct {
	Cluster   string
	Hosts     []string // as package hostlist reads them
	Revoked   []string // hosts whose keys go first
	Simulator bool
	Watcher   bool // of the cluster's scheduler
}

// Issue adds the missing keys to dir and rewrites its AuthorizationFile.
// It returns how many keys it made, and how many there are.
func Issue(dir string, request Request) (made, total int, err error) {
	if !hostlist.Name.MatchString(request.Cluster) {
		return 0, 0, fmt.Errorf("cluster %q must be made of letters, digits, dots, dashes and underscores",
			request.Cluster)
	}

	if err := revoke(dir, request); err != nil {
		return 0, 0, err
	}

	names := []string{"ingester", "importer", "status"}
	if request.Simulator {
		names = append(names, "simulator")
	}
	if request.Watcher {
		names = append(names, path.Join("watchers", request.Cluster))
	}
	for _, host := range request.Hosts {
		names = append(names, path.Join("nodes", request.Cluster, host))
	}

	for _, name := range names {
		file := filepath.Join(dir, name+extension)
		_, err := os.Stat(file)
		if errors.Is(err, fs.ErrNotExist) {
			made++
			err = makeKey(file)
		}
		if err != nil {
			return 0, 0, fmt.Errorf("issue a credential: %w", err)
		}
	}

	users, err := readUsers(os.DirFS(dir))
	if err != nil {
		return 0, 0, fmt.Errorf("read the credentials in %s: %w", dir, err)
	}
	return made, len(users), wholefile.Write(filepath.Join(dir, AuthorizationFile), authorization(users), 0o644)
}

// revoke deletes no key unless all of them exist, since a mistyped name would leave the one that was meant.
func revoke(dir string, request Request) error {
	var files []string
	for _, host := range request.Revoked {
		file := filepath.Join(dir, "nodes", request.Cluster, host+extension)
		if _, err := os.Stat(file); err != nil {
			return fmt.Errorf("revoke nothing, since %s has no key in cluster %s: %w", host, request.Cluster, err)
		}
		files = append(files, file)
	}
	for _, file := range files {
		if err := os.Remove(file); err != nil {
			return err
		}
	}
	return nil
}

func makeKey(file string) error {
	key, err := nkeys.CreateUser()
	if err != nil {
		return err
	}
	seed, err := key.Seed()
	if err != nil {
		return err
	}

	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return wholefile.Write(file, append(seed, '\n'), 0o600)
}

func readUsers(dir fs.FS) (users []user, err error) {
	services, _ := fs.Glob(dir, "*"+extension) // constant patterns cannot fail
	nodes, _ := fs.Glob(dir, "nodes/*/*"+extension)
	watchers, _ := fs.Glob(dir, "watchers/*"+extension)
	owners := map[string]string{}
	for _, file := range slices.Concat(services, watchers, nodes) {
		seed, err := fs.ReadFile(dir, file)
		if err != nil {
			return nil, err
		}

		var public string
		if key, err := nkeys.ParseDecoratedUserNKey(seed); err == nil {
			public, _ = key.PublicKey()
		}
		if public == "" {
			return nil, fmt.Errorf("%s holds no key: delete it to have a new one made", file)
		}

		if other, copied := owners[public]; copied {
			return nil, fmt.Errorf("%s and %s hold the same key: delete the copy", other, file)
		}
		owners[public] = file
		if u, known := userOf(strings.TrimSuffix(file, extension), public); known {
			users = append(users, u)
		}
	}
	return users, nil
}
