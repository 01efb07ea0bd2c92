package codeobject

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	placeholder = "@GFXARCH@"
	maxArchives = 256
)

// candidate is an archive that kpack's loader may open.
type candidate struct {
	path string
	// The loader opens a file named after a processor only for a GPU with that processor.
	processor string
}

// unpack gathers the targets that a kpack binary has in the archives within its process's reach.
func (s *Session) unpack(binary string, m *marker) (Code, error) {
	code := Code{Format: Kpack}
	candidates, err := s.candidates(binary, m)
	if err != nil {
		return code, err
	}

	units := map[int][]string{}
	total := 0
	for _, c := range candidates {
		found, err := s.parsed(c.path, m.kernelName, func(file *io.SectionReader) (result parsed) {
			result.entries, result.err = parseArchive(file, m.kernelName)
			return result
		})
		if isAbsent(err) {
			continue
		}
		total += len(found.entries)
		if err == nil && total > maxEntries {
			err = fmt.Errorf("more than %d code objects", maxEntries)
		}
		if err != nil {
			return code, fmt.Errorf("archive %s: %w", c.path, err)
		}
		for _, e := range found.entries {
			if c.processor == "" || c.processor == processorOf(e.target) {
				units[e.unit] = append(units[e.unit], e.target)
			}
		}
	}

	for _, unit := range slices.Sorted(maps.Keys(units)) {
		slices.Sort(units[unit])
		targets := slices.Compact(units[unit])
		if len(targets) > maxTargets {
			return code, fmt.Errorf("more than %d targets", maxTargets)
		}
		if err := code.add(targets); err != nil {
			return code, err
		}
	}
	return code, nil
}

// candidates follows kpack's loader: ROCM_KPACK_PATH alone, or else ROCM_KPACK_PATH_PREFIX and the marker's paths.
func (s *Session) candidates(binary string, m *marker) ([]candidate, error) {
	split := func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == ':' }) }
	named := split(s.process.Env["ROCM_KPACK_PATH"])
	var patterns []string
	if len(named) == 0 {
		named = split(s.process.Env["ROCM_KPACK_PATH_PREFIX"])
		patterns = m.searchPaths
	}

	var found []candidate
	for _, name := range named {
		if !path.IsAbs(name) {
			return nil, fmt.Errorf("archive %s depends on the working directory", name)
		}
		found = append(found, candidate{path: name})
	}
	for _, pattern := range patterns {
		if !path.IsAbs(pattern) {
			pattern = path.Dir(binary) + "/" + pattern // not cleaned, since ".." may follow a link
		}
		matches, err := s.expand(pattern)
		if err != nil {
			return nil, fmt.Errorf("archives %s: %w", pattern, err)
		}
		found = append(found, matches...)
		if len(found) > maxArchives {
			break
		}
	}
	if len(found) > maxArchives {
		return nil, fmt.Errorf("more than %d archives", maxArchives)
	}
	return found, nil
}

// expand finds the files that a search path can name, for any GPU.
func (s *Session) expand(pattern string) ([]candidate, error) {
	before, after, templated := strings.Cut(pattern, placeholder)
	if !templated {
		return []candidate{{path: pattern}}, nil
	}
	dir, prefix := path.Split(before)
	suffix, _, _ := strings.Cut(after, "/")
	names, err := s.root.list(dir)
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	var found []candidate
	for _, name := range names {
		rest, starts := strings.CutPrefix(name, prefix)
		target, ends := strings.CutSuffix(rest, suffix)
		if starts && ends && strings.HasPrefix(target, "gfx") {
			found = append(found, candidate{path: before + target + after, processor: processorOf(target)})
		}
	}
	return found, nil
}

func processorOf(target string) string {
	processor, _, _ := strings.Cut(target, ":")
	return processor
}

// isAbsent reports whether the loader, too, would go on to the next archive after this error.
func isAbsent(err error) bool {
	return errors.Is(err, errNotRegular) || isMissing(err)
}
