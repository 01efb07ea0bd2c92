package process

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// A Mapping is a file whose code a process has mapped.
type Mapping struct {
	Path    string // in the process's own root
	Deleted bool   // Path no longer names it
}

const maxMappings = 4096

// IsModule reports whether a name is that of a file with only GPU code. hipModuleLoad maps those as data.
func IsModule(path []byte) bool {
	return bytes.HasSuffix(path, []byte(".co")) || bytes.HasSuffix(path, []byte(".hsaco"))
}

// Mappings lists a process's executable, libraries and modules, each once.
func (root FS) Mappings(pid int32) ([]Mapping, error) {
	file, err := os.Open(root.Path(pid, "maps"))
	if err != nil {
		return nil, err
	}
	defer file.Close()

	mappings := []Mapping{}
	seen := map[string]bool{}
	lines := bufio.NewScanner(file)
	for len(mappings) < maxMappings && lines.Scan() {
		// Most of the tens of thousands of lines are not code, and are skipped without a copy.
		_, fromMode, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		isExecutable := len(fromMode) >= 3 && fromMode[2] == 'x'
		if !isExecutable && !IsModule(fromMode) {
			continue
		}

		// The fields are the addresses, the mode, the offset, the device, the inode and the path.
		fields := strings.SplitN(lines.Text(), " ", 6)
		if len(fields) < 6 {
			continue
		}
		path, deleted := strings.CutSuffix(strings.TrimLeft(fields[5], " "), " (deleted)")
		if strings.HasPrefix(path, "/") && !seen[path] {
			mappings = append(mappings, Mapping{Path: path, Deleted: deleted})
			seen[path] = true
		}
	}
	return mappings, lines.Err()
}

// Where a release shows in a library's path, best first. AMD's packages end a library's
// version in the release as MMmmpp; other builds keep at least HIP's major and minor.
// Those of TheRock have the release in their folder's name, and other numbers in their libraries'.
var releaseMarks = []*regexp.Regexp{
	regexp.MustCompile(`/core-(\d\d?)\.(\d\d?)/.*lib(?:hsa-runtime64|amdhip64|amdocl64)\.so`),
	regexp.MustCompile(`/lib(?:hsa-runtime64|rocm-core)\.so\.1\.\d+\.([1-9]\d?)(\d\d)(\d\d)$`),
	regexp.MustCompile(`/rocm[-/](\d\d?)\.(\d\d?)(?:\.(\d\d?))?/.*lib(?:hsa-runtime64|amdhip64|amdocl64)\.so`),
	regexp.MustCompile(`/libamdhip64\.so\.(\d\d?)\.(\d\d?)(?:\.|$)`),
}

// ROCmRelease tells the release from the names of the mapped runtime libraries.
func ROCmRelease(mappings []Mapping) *string {
	for _, mark := range releaseMarks {
		for _, mapping := range mappings {
			if match := mark.FindStringSubmatch(mapping.Path); match != nil {
				var parts []string
				for _, part := range match[1:] {
					if number, err := strconv.Atoi(part); err == nil {
						parts = append(parts, fmt.Sprint(number))
					}
				}
				return new(strings.Join(parts, "."))
			}
		}
	}
	return nil
}
