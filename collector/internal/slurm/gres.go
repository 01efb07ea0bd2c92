package slurm

import (
	"cmp"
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

// RSMI is the AutoDetect of AMD's GPUs. Under it Slurm numbers them in PCI order, whether or not files are listed.
const RSMI = "rsmi"

// Gres is what gres.conf says of one host.
type Gres struct {
	GPUs       [][]string // the device files of each GPU, in the file's order; nil if it names none
	AutoDetect string     // in lower case; empty if it is not set
	Sharing    string     // shard or mps, if the host offers either
}

// ReadGres reads gres.conf for a host. Paths start at root. It fails if the file describes GPUs and none of the host's.
func ReadGres(root, path, host string) (Gres, error) {
	r := newGresReader(root, host)
	if err := r.readFile(path, 0); err != nil {
		return Gres{}, err
	}

	r.AutoDetect = cmp.Or(r.AutoDetect, r.globalAutoDetect)
	switch {
	case r.AutoDetect == RSMI || r.describesHost:
		return r.Gres, nil
	case r.describesOthers:
		return Gres{}, fmt.Errorf("%s: no line gives %.60q a GPU, so Slurm's GPU numbers are unknown: "+
			"give the collector the node's NodeName with --host", path, host)
	case r.AutoDetect != "" && r.AutoDetect != "off":
		return Gres{}, fmt.Errorf("%s: AutoDetect=%.20s is not rsmi and no line lists a GPU, "+
			"so Slurm's GPU numbers are unknown", path, r.AutoDetect)
	}
	return r.Gres, nil
}

// GresFiles lists the files that ReadGres reads, and the device files that those give the host, as far as it gets.
func GresFiles(root, path, host string) (files, devices []string) {
	r := newGresReader(root, host)
	_ = r.readFile(path, 0) // a file that cannot be understood is listed too
	return r.files, slices.Concat(r.GPUs...)
}

func newGresReader(root, host string) *gresReader {
	short, _, _ := strings.Cut(host, ".")
	return &gresReader{root: root, hostNames: []string{host, short}}
}

type gresReader struct {
	Gres
	files                          []string
	root                           string
	hostNames                      []string
	globalAutoDetect               string // the host's own line overrules it, wherever that stands
	describesHost, describesOthers bool
}

var (
	comment      = regexp.MustCompile(`(?m)#.*$`)
	continuation = regexp.MustCompile(`\\[ \t]*(\n|$)`)
	setting      = regexp.MustCompile(`(\w+)\s*=\s*("[^"]*"|\S*)`)
)

func (r *gresReader) readFile(path string, depth int) error {
	content, err := os.ReadFile(filepath.Join(r.root, path))
	if err != nil {
		return err
	}
	r.files = append(r.files, path)
	text := strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(content))
	if strings.Contains(text, "\x00") {
		return fmt.Errorf("%s: it is not plain text: save it as UTF-8", path)
	}
	text = comment.ReplaceAllString(text, "")
	text = continuation.ReplaceAllString(text, "")

	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) == 2 && strings.EqualFold(words[0], "include") {
			if depth == maxIncludes {
				return fmt.Errorf("%s: Include is nested more than %d deep", path, maxIncludes)
			}
			if !filepath.IsAbs(words[1]) {
				words[1] = filepath.Join(filepath.Dir(path), words[1])
			}
			err = r.readFile(words[1], depth+1)
		} else {
			err = r.readLine(line)
		}
		if err != nil {
			// It is not wrapped, or a missing Include would be taken for a missing gres.conf.
			return fmt.Errorf("%s: %.120q: %s", path, strings.TrimSpace(line), err.Error())
		}
	}
	return nil
}

func (r *gresReader) readLine(line string) error {
	firstKey, values, err := parseLine(line)
	if err != nil {
		return err
	}
	name, autoDetect := strings.ToLower(values["name"]), strings.ToLower(values["autodetect"])

	// AutoDetect holds for all nodes if it starts a line, and for some after NodeName. Slurm ignores it elsewhere.
	if firstKey == "autodetect" {
		r.globalAutoDetect = autoDetect
	}
	if firstKey != "nodename" {
		autoDetect = ""
	}

	isForHost, err := r.includesHost(values["nodename"])
	if err != nil {
		return err
	}
	if !isForHost {
		r.describesOthers = r.describesOthers || name == "gpu" || autoDetect != ""
		return nil
	}

	if autoDetect != "" {
		if r.AutoDetect != "" && r.AutoDetect != autoDetect {
			return fmt.Errorf("an earlier line gave this host AutoDetect=%.20s", r.AutoDetect)
		}
		r.AutoDetect = autoDetect
	}
	switch name {
	case "shard", "mps":
		r.Sharing = name
	case "gpu":
		r.describesHost = true
		return r.addGPUs(values)
	}
	return nil
}

// parseLine returns a line's values by their keys, which are in lower case.
func parseLine(line string) (firstKey string, values map[string]string, err error) {
	values = map[string]string{}
	for _, match := range setting.FindAllStringSubmatch(line, -1) {
		key := strings.ToLower(match[1])
		if _, repeated := values[key]; repeated {
			return "", nil, fmt.Errorf("%s is given twice", match[1])
		}
		firstKey = cmp.Or(firstKey, key)
		values[key] = strings.Trim(match[2], `"`)
	}

	// Skipping a line would shift the indexes of all later GPUs.
	if strings.TrimSpace(setting.ReplaceAllString(line, "")) != "" {
		return "", nil, errors.New("it is not a list of KEY=VALUE")
	}
	if len(values) > 0 && values["name"] == "" && values["autodetect"] == "" {
		return "", nil, errors.New("it has neither a Name nor an AutoDetect")
	}
	return firstKey, values, nil
}

// includesHost is true for an empty list, since a line with no NodeName holds for every node.
func (r *gresReader) includesHost(list string) (bool, error) {
	hosts, err := hostlist.Expand(list)
	isThisHost := func(host string) bool {
		return slices.ContainsFunc(r.hostNames, func(name string) bool { return strings.EqualFold(name, host) })
	}
	return len(hosts) == 0 || slices.ContainsFunc(hosts, isThisHost), err
}

// addGPUs reads MultipleFiles, which names the files of one GPU, or File, which names one file of each GPU.
func (r *gresReader) addGPUs(values map[string]string) error {
	ofOneGPU, err := hostlist.Expand(values["multiplefiles"])
	if err != nil {
		return err
	}
	if len(ofOneGPU) > 0 {
		r.GPUs = append(r.GPUs, ofOneGPU)
		return nil
	}

	files, err := hostlist.Expand(cmp.Or(values["file"], values["files"]))
	for _, file := range files {
		r.GPUs = append(r.GPUs, []string{file})
	}
	return err
}
