package slurm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/internal/text/hostlist"
)

const maxIncludes = 4

// GresFiles returns the device files of each of a host's GPUs, in the order of their GRES
// indexes. It is nil if gres.conf names none, as with AutoDetect. Paths start at root.
func GresFiles(root, path, host string) ([][]string, error) {
	short, _, _ := strings.Cut(host, ".")
	return gresFiles(root, path, []string{host, short}, 0)
}

var (
	comment      = regexp.MustCompile(`(?m)#.*$`)
	continuation = regexp.MustCompile(`\\[ \t]*\n`)
	setting      = regexp.MustCompile(`(\w+)\s*=\s*("[^"]*"|\S*)`)
)

func gresFiles(root, path string, hostNames []string, depth int) (gpus [][]string, err error) {
	content, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		return nil, err
	}
	text := strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(content))
	if strings.Contains(text, "\x00") {
		return nil, fmt.Errorf("%s: it is not plain text: save it as UTF-8", path)
	}
	text = comment.ReplaceAllString(text, "")
	text = continuation.ReplaceAllString(text, "")

	for line := range strings.Lines(text) {
		var more [][]string
		if words := strings.Fields(line); len(words) == 2 && strings.EqualFold(words[0], "include") {
			if depth == maxIncludes {
				return nil, fmt.Errorf("%s: Include is nested more than %d deep", path, maxIncludes)
			}
			if !filepath.IsAbs(words[1]) {
				words[1] = filepath.Join(filepath.Dir(path), words[1])
			}
			more, err = gresFiles(root, words[1], hostNames, depth+1)
		} else {
			more, err = gresLine(line, hostNames)
		}
		if err != nil {
			// It is not wrapped, or a missing Include would be taken for a missing gres.conf.
			return nil, fmt.Errorf("%s: %.120q: %s", path, strings.TrimSpace(line), err.Error())
		}
		gpus = append(gpus, more...)
	}
	return gpus, nil
}

func gresLine(line string, hostNames []string) (gpus [][]string, err error) {
	values := map[string]string{}
	for _, match := range setting.FindAllStringSubmatch(line, -1) {
		key := strings.ToLower(match[1])
		if _, repeated := values[key]; repeated {
			return nil, fmt.Errorf("%s is given twice", match[1])
		}
		values[key] = strings.Trim(match[2], `"`)
	}

	// Skipping a line would shift the indexes of all later GPUs.
	if strings.TrimSpace(setting.ReplaceAllString(line, "")) != "" {
		return nil, errors.New("it is not a list of KEY=VALUE")
	}
	if len(values) > 0 && values["name"] == "" && values["autodetect"] == "" {
		return nil, errors.New("it has neither a Name nor an AutoDetect")
	}
	if !strings.EqualFold(values["name"], "gpu") {
		return nil, nil
	}

	hosts, err := hostlist.Expand(values["nodename"])
	if err != nil {
		return nil, err
	}
	isThisHost := func(host string) bool { return slices.Contains(hostNames, host) }
	if len(hosts) > 0 && !slices.ContainsFunc(hosts, isThisHost) {
		return nil, nil
	}

	// MultipleFiles names the files of one GPU, and File one file of each GPU.
	ofOneGPU, err := hostlist.Expand(values["multiplefiles"])
	if err != nil {
		return nil, err
	}
	if len(ofOneGPU) > 0 {
		return [][]string{ofOneGPU}, nil
	}
	files, err := hostlist.Expand(values["file"] + values["files"])
	for _, file := range files {
		gpus = append(gpus, []string{file})
	}
	return gpus, err
}
