package schema

import (
	"iter"
	"path"
	"slices"
	"strings"
)

// An AllowList names the environment variables that may leave a node. A * in a
// name matches anything. A site's list adds to the built-in one.
type AllowList []string

// Slurm's variables are named one by one, since SLURM_* would match its tokens.
var builtIn = strings.Fields(`
	*_VISIBLE_DEVICES GPU_DEVICE_ORDINAL GPU_ENABLE_WGP_MODE
	HSA_* ROC_* ROCM_KPACK_* HIP_FORCE_* HIPDNN_* RAY_EXPERIMENTAL_NOSET_*
	RANK LOCAL_RANK WORLD_SIZE LOCAL_WORLD_SIZE
	OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_LOCAL_RANK PMIX_RANK PMI_RANK MV2_COMM_WORLD_RANK
	PALS_RANKID FLUX_TASK_RANK
	SLURM_JOB_ID SLURM_JOBID SLURM_JOB_NAME SLURM_JOB_USER SLURM_JOB_ACCOUNT SLURM_JOB_PARTITION
	SLURM_RESTART_COUNT SLURM_ARRAY_JOB_ID SLURM_ARRAY_TASK_ID SLURM_STEP_ID
	SLURM_PROCID SLURM_LOCALID SLURM_NODEID SLURM_JOB_GPUS SLURM_STEP_GPUS SLURM_GPUS_ON_NODE
	SLURM_SHARDS_ON_NODE`)

const (
	maxVariables  = 128
	maxNameBytes  = 128
	maxValueBytes = 4096
)

// Filter keeps the allowed ones of NAME=value entries. Of a repeated name it keeps
// the first, as getenv does. cut names the variables whose values were cut to 4 KiB,
// and holds * if any were left out for being more than 128.
func (site AllowList) Filter(entries iter.Seq[string]) (env map[string]string, cut []string) {
	env = map[string]string{}
	for entry := range entries {
		name, value, isVariable := strings.Cut(entry, "=")
		if _, repeated := env[name]; repeated || !isVariable || !site.allows(name) {
			continue
		}
		if len(env) == maxVariables {
			return env, append(cut, "*")
		}

		// Names and values are cloned, so that nothing keeps the rest of the environment in memory.
		name = strings.Clone(name)
		// Escaping can make a value four times as long, so it comes before the cut.
		value = Text(value)
		if len(value) > maxValueBytes {
			value = value[:maxValueBytes]
			cut = append(cut, name)
		}
		env[name] = strings.Clone(value)
	}
	return env, cut
}

func (site AllowList) allows(name string) bool {
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // a malformed pattern allows nothing
		return matched
	}
	return len(name) <= maxNameBytes && (slices.ContainsFunc(builtIn, matches) || slices.ContainsFunc(site, matches))
}
