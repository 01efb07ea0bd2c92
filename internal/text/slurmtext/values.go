package slurmtext

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// maxGPUs is far above any machine, and keeps sums and products of counts within 32 bits.
const maxGPUs = 1 << 24

// GPUs is a number of GPUs. Type is empty unless all are of one that has a name.
type GPUs struct {
	Count int
	Type  string
}

// Add counts more GPUs in.
func (g *GPUs) Add(more GPUs) {
	if more.Count == 0 {
		return
	}
	if g.Count == 0 {
		g.Type = more.Type
	} else if g.Type != more.Type {
		g.Type = ""
	}
	g.Count = min(g.Count+more.Count, maxGPUs)
}

// Tracked finds the GPUs in a list such as cpu=8,gres/gpu=2,gres/gpu:mi210=2, which can name them both with their
// type and without. It has none unless the site tracks them.
func Tracked(tres string) (GPUs, error) {
	var typed GPUs
	all := -1
	for entry := range strings.SplitSeq(strings.ToLower(tres), ",") {
		name, amount, ok := strings.Cut(strings.TrimSpace(entry), "=")
		if !ok {
			return GPUs{}, fmt.Errorf("%.40q is not NAME=COUNT", entry)
		}
		resource, kind, hasType := strings.Cut(name, ":")
		if resource != "gres/gpu" {
			continue
		}

		n, err := gpuCount(amount)
		if err != nil {
			return GPUs{}, err
		}
		if hasType {
			typed.Add(GPUs{n, kind})
		} else {
			all = n
		}
	}

	if all >= 0 && all != typed.Count {
		return GPUs{Count: all}, nil
	}
	return typed, nil
}

var remark = regexp.MustCompile(`\([^)]*\)`)

// Generic finds the GPUs in a list of generic resources. Releases spell an entry as gpu:mi210:2(S:0), gres:gpu:2,
// gres/gpu:2 or gres/gpu:mi210=2. With no count, it is one.
func Generic(list string) (gpus GPUs, err error) {
	if !strings.Contains(list, "gpu") {
		return gpus, nil
	}
	for entry := range strings.SplitSeq(remark.ReplaceAllString(list, ""), ",") {
		entry = strings.TrimPrefix(strings.TrimPrefix(entry, "gres:"), "gres/")
		parts := strings.FieldsFunc(entry, func(r rune) bool { return r == ':' || r == '=' })
		if len(parts) == 0 || parts[0] != "gpu" {
			continue
		}

		more := GPUs{Count: 1}
		for i, part := range parts[1:] {
			n, err := gpuCount(part)
			switch {
			case err == nil && i == len(parts)-2:
				more.Count = n
			case part == "no_consume":
			case i == 0:
				more.Type = strings.ToLower(part)
			default:
				return GPUs{}, fmt.Errorf("%.40q is not gpu:TYPE:COUNT", entry)
			}
		}
		gpus.Add(more)
	}
	return gpus, nil
}

func gpuCount(amount string) (int, error) {
	digits, kilo := strings.CutSuffix(strings.ToLower(amount), "k")
	n, err := strconv.ParseUint(digits, 10, 32)
	if kilo {
		n *= 1024
	}
	if err != nil || n > maxGPUs {
		return 0, fmt.Errorf("%.40q is not a number of GPUs", amount)
	}
	return int(n), nil
}

var timeLimit = regexp.MustCompile(`^(?:(?:(\d{1,4})-)?(\d{1,5}):)?(\d\d?):(\d\d)$`)

// TimeLimit reads [[DAYS-]HOURS:]MINUTES:SECONDS. It is 0 for anything else, such as UNLIMITED or Partition_Limit.
func TimeLimit(text string) (limit time.Duration) {
	match := timeLimit.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		n, _ := strconv.Atoi(match[i+1]) // a part that is left out is 0
		limit += time.Duration(n) * unit
	}
	return limit
}

// NamesNoNode reports whether a NodeList is one of Slurm's ways to say that a job has no nodes.
func NamesNoNode(list string) bool {
	return list == "" || list == "(null)" || list == "n/a" || strings.EqualFold(list, "None assigned")
}
