package credentials

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// A secret is one of Kubernetes's, as the Helm chart mounts it. files has each key's path in the directory.
type secret struct {
	name  string
	files map[string]string
}

var serverSecrets = []secret{
	{"gpuledger-broker", named(AuthorizationFile, "server.crt", "server.key")},
	{"gpuledger-ingester", named("ingester.nk")},
	{"gpuledger-web", named("web.yml", "server.crt", "server.key")},
}

func named(names ...string) map[string]string {
	files := map[string]string{}
	for _, name := range names {
		files[name] = name
	}
	return files
}

// WriteSecrets writes, for kubectl, the Secrets of a cluster's collectors and watcher, and maybe of the server.
func WriteSecrets(out io.Writer, dir, cluster string, withServer bool) error {
	nodes := secret{"gpuledger-nodes", map[string]string{}}
	keys, _ := os.ReadDir(filepath.Join(dir, "nodes", cluster)) // a cluster may have none yet
	for _, key := range keys {
		if strings.HasSuffix(key.Name(), extension) {
			nodes.files[key.Name()] = filepath.Join("nodes", cluster, key.Name())
		}
	}

	secrets := []secret{nodes}
	watcher := filepath.Join("watchers", cluster+extension)
	if _, err := os.Stat(filepath.Join(dir, watcher)); err == nil {
		secrets = append(secrets, secret{"gpuledger-watcher", map[string]string{"watcher.nk": watcher}})
	}
	if withServer {
		secrets = append(secrets, serverSecrets...)
	}

	var items []any
	for _, s := range secrets {
		data := map[string][]byte{}
		for key, path := range s.files {
			content, err := os.ReadFile(filepath.Join(dir, path))
			if err != nil {
				return fmt.Errorf("make the Secret %s: %w: --server issues the server's files", s.name, err)
			}
			data[key] = content
		}
		items = append(items, map[string]any{
			"apiVersion": "v1", "kind": "Secret", "metadata": map[string]string{"name": s.name}, "data": data,
		})
	}
	return json.NewEncoder(out).Encode(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
}
