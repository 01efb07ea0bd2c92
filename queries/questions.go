package queries

import "embed"

// Questions holds questions/NAME.sql, the files that `gpuledger ask` runs.
//
//go:embed questions
var Questions embed.FS
