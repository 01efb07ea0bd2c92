package schema

// Binaries is the GPU code and the hipDNN plugins that a process was ever seen to map.
// The latest reading wins.
type Binaries struct {
	ProcessID
	Binaries []Binary `col:"binaries"`       // sorted by path
	Plugins  []string `col:"hipdnn_plugins"` // file names, sorted; nil unless hipDNN is loaded
}

// Kind implements Record.
func (Binaries) Kind() string { return "binaries" }

// Binary is those translation units of one file that were built for the same targets.
type Binary struct {
	Path      string   `col:"path"`
	IsProgram bool     `col:"is_program"` // whether it is the executable
	Format    *string  `col:"format"`     // bundle, compressed bundle, code object or kpack
	Targets   []string `col:"targets"`    // in file order; empty if no kpack archive has its code
	Units     *int32   `col:"units"`
	Problem   *string  `col:"problem"` // why Targets is unknown
}
