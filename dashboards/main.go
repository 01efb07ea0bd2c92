// This program writes the Grafana dashboards of json/ from the queries of sql/.
// It is a program of its own, so that Grafana's SDK stays out of gpuledger.
package main

//go:generate go run .

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

func main() {
	files, err := generate()
	if err != nil {
		log.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(name, text, 0o644); err != nil {
			log.Fatalf("%v: run go generate ./dashboards", err)
		}
	}
}

// generate returns each file's path and content.
func generate() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, b := range []*board{capacity(), job(), host(), pipeline()} {
		built, err := b.build()
		if err != nil {
			return nil, fmt.Errorf("build %s: %w", b.name, err)
		}
		text, err := json.MarshalIndent(built, "", "  ")
		if err != nil {
			return nil, err
		}
		files[filepath.Join("json", b.name+".json")] = append(text, '\n')
	}
	return files, nil
}
