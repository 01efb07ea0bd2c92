package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/subosito/gotenv"

	"github.com/gpuledger/gpuledger/internal/daemon/settings"
	"github.com/gpuledger/gpuledger/internal/demo/local"
)

// environmentFiles names the file in which a deployed server keeps each role's URL, for its systemd unit.
var environmentFiles = map[string]string{
	local.Owner: "migrate.env", local.Ingester: "ingest.env", local.Reader: "serve.env",
}

// deployedFile is the path of a file beside the settings.
func (s *shared) deployedFile(name string) string {
	return filepath.Join(filepath.Dir(s.ConfigFile()), name)
}

// deployedURL lets root use a deployed server with nothing more to set.
func (s *shared) deployedURL(role string) (string, error) {
	file := s.deployedFile(environmentFiles[role])
	variables, err := readVariables(file)
	if err != nil {
		return "", fmt.Errorf("give --database-url, or run this as root on the server: %w", err)
	}
	url := variables[settings.Variable("database-url")]
	if url == "" {
		return "", fmt.Errorf("give --database-url, since %s does not set it", file)
	}
	return url, checkDatabaseURL(url)
}

// readVariables quotes no line in its error, since any may hold a password.
func readVariables(file string) (map[string]string, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	variables, err := gotenv.Unmarshal(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s is not a list of NAME=VALUE", file)
	}
	return variables, nil
}

// useDeployedKey takes a key beside the settings, unless --nats-credential names another.
func (s *shared) useDeployedKey(name string) {
	if key := s.deployedFile(name); s.NATS.SeedFile == "" && exists(key) {
		s.NATS.SeedFile = key
	}
}
