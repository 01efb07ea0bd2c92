package probe_test

import (
	"debug/elf"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gpuledger/gpuledger/internal/test/testenv"
)

func TestFilesUseNoHigherLayerAndFormNoCircle(t *testing.T) {
	t.Parallel()
	for _, fault := range layeringFaults(t, "src") {
		t.Error(fault)
	}
}

func TestLayeringFaultsAreFound(t *testing.T) {
	t.Parallel()
	healthy := map[string]string{
		"layers.txt": "# A comment.\n\nhigh Above.\nlow Below.\n",
		"high/a.h":   "int a(void);",
		"high/a.c":   "#include \"low/b.h\"\nint a(void) { return b(); }",
		"low/b.h":    "int b(void);",
		"low/b.c":    "#include \"low/c.h\"\nint b(void) { return c(); }",
		"low/c.h":    "int c(void);",
		"low/c.c":    "int c(void) { return 0; }",
	}
	for name, c := range map[string]struct{ file, text, want string }{
		"healthy":            {"low/d.h", "", ""},
		"an include upwards": {"low/d.h", `#include "high/a.h"`, "low/d uses high/a, of a higher layer"},
		"a circle":           {"low/c.h", "#include \"low/b.h\"\nint c(void);", "a circle: low/b, low/c, low/b"},
		"a call without an include": {
			"low/c.c", "int b(void);\nint c(void) { return b(); }", "a circle: low/b, low/c, low/b",
		},
		"no header": {"low/d.c", "int d;", "low/d.c has no header"},
		"no layer":  {"other/d.h", "", "other/d is in no layer of layers.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := fstest.MapFS{}
			for file, text := range healthy {
				tree[file] = &fstest.MapFile{Data: []byte(text)}
			}
			tree[c.file] = &fstest.MapFile{Data: []byte(c.text)}
			dir := t.TempDir()
			if err := os.CopyFS(dir, tree); err != nil {
				t.Fatal(err)
			}
			equal(t, "faults", strings.Join(layeringFaults(t, dir), "\n"), c.want)
		})
	}
}

// layeringFaults lists what breaks the rules of dir/layers.txt. A unit is a .c file with its header.
func layeringFaults(t *testing.T, dir string) (faults []string) {
	files := cFiles(t, dir)
	for _, file := range files {
		if !slices.Contains(files, unitOf(file)+".h") {
			faults = append(faults, file+" has no header")
		}
	}

	layers := readLayers(t, dir)
	depth := func(unit string) int {
		layer, _, _ := strings.Cut(unit, "/")
		return slices.Index(layers, layer)
	}
	uses := readUses(t, dir, files)
	for _, unit := range slices.Sorted(maps.Keys(uses)) {
		if depth(unit) < 0 {
			faults = append(faults, unit+" is in no layer of layers.txt")
		}
		for _, used := range uses[unit] {
			if depth(used) < depth(unit) {
				faults = append(faults, fmt.Sprintf("%s uses %s, of a higher layer", unit, used))
			}
		}
	}

	if circle := findCircle(uses); circle != nil {
		faults = append(faults, "a circle: "+strings.Join(circle, ", "))
	}
	return faults
}

func unitOf(file string) string { return strings.TrimSuffix(file, filepath.Ext(file)) }

func cFiles(t *testing.T, dir string) (files []string) {
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if extension := filepath.Ext(name); extension == ".c" || extension == ".h" {
			files = append(files, name)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("find the C files in %s: %v", dir, err)
	}
	return files
}

func readText(t *testing.T, dir, file string) string {
	text, err := os.ReadFile(filepath.Join(dir, file))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// readLayers returns the layers' names, highest first.
func readLayers(t *testing.T, dir string) (layers []string) {
	for line := range strings.Lines(readText(t, dir, "layers.txt")) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			layers = append(layers, unitOf(words[0]))
		}
	}
	return layers
}

var include = regexp.MustCompile(`(?m)^\s*#\s*include\s*"(.*)"`)

// readUses maps each unit to the others that it includes, or whose symbols it needs.
func readUses(t *testing.T, dir string, files []string) map[string][]string {
	uses := map[string][]string{}
	definedBy := map[string]string{}
	needs := map[string][]string{}
	for _, file := range files {
		unit := unitOf(file)
		used := uses[unit]
		for _, match := range include.FindAllStringSubmatch(readText(t, dir, file), -1) {
			used = append(used, unitOf(match[1]))
		}
		uses[unit] = used

		if filepath.Ext(file) != ".c" {
			continue
		}
		for _, symbol := range compiledSymbols(t, dir, file) {
			if symbol.Section == elf.SHN_UNDEF {
				needs[unit] = append(needs[unit], symbol.Name)
			} else if elf.ST_BIND(symbol.Info) != elf.STB_LOCAL {
				definedBy[symbol.Name] = unit
			}
		}
	}

	for unit, used := range uses {
		for _, symbol := range needs[unit] {
			if other, ours := definedBy[symbol]; ours {
				used = append(used, other)
			}
		}
		used = slices.DeleteFunc(used, func(other string) bool { return other == unit })
		slices.Sort(used)
		uses[unit] = slices.Compact(used)
	}
	return uses
}

func compiledSymbols(t *testing.T, dir, file string) []elf.Symbol {
	path := filepath.Join(t.TempDir(), "unit.o")
	cc := exec.Command(testenv.Program(t, "cc"), "-D_GNU_SOURCE", "-I.", "-c", file, "-o", path)
	cc.Dir = dir
	if output, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("compile %s: %v\n%s", file, err, output)
	}

	object, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer object.Close()
	symbols, err := object.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	return symbols
}

// findCircle returns a path that ends where it began, or nil if there is none.
func findCircle(uses map[string][]string) []string {
	cleared := map[string]bool{}
	var search func(path, next []string) []string
	search = func(path, next []string) []string {
		for _, unit := range next {
			if start := slices.Index(path, unit); start >= 0 {
				return append(path[start:], unit)
			}
			if cleared[unit] {
				continue
			}
			if circle := search(append(path, unit), uses[unit]); circle != nil {
				return circle
			}
			cleared[unit] = true
		}
		return nil
	}
	return search(nil, slices.Sorted(maps.Keys(uses)))
}
