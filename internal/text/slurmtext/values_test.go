package slurmtext

import (
	"fmt"
	"testing"
	"time"
)

func outcome(gpus GPUs, err error) string {
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(gpus)
}

func TestTracked(t *testing.T) {
	for list, want := range map[string]string{
		"billing=8,cpu=8,mem=1G,node=1":                    "{0 }",
		"cpu=8,gres/gpu=2":                                 "{2 }",
		"gres/gpu=2,gres/gpu:MI210=2":                      "{2 mi210}",
		"gres/gpu:mi210=2,gres/gpu:mi300x=1":               "{3 }",
		"gres/gpu=4,gres/gpu:mi210=1":                      "{4 }",
		"gres/gpumem=64G,gres/gpuutil=90,gres/shard:gpu=2": "{0 }",
		"gres/gpu=2K":                                      "{2048 }",
		"gres/gpu=many":                                    `"many" is not a number of GPUs`,
		"gres/gpu=99999999":                                `"99999999" is not a number of GPUs`,
		"gres/gpu":                                         `"gres/gpu" is not NAME=COUNT`,
	} {
		if got := outcome(Tracked(list)); got != want {
			t.Errorf("%s: got %s, want %s", list, got, want)
		}
	}
}

func TestGeneric(t *testing.T) {
	for list, want := range map[string]string{
		"(null)":                            "{0 }",
		"gpu":                               "{1 }",
		"gres:gpu:2":                        "{2 }",
		"gres/gpu:mi210":                    "{1 mi210}",
		"gres/gpu:mi210:2":                  "{2 mi210}",
		"gres/gpu:mi210=2,cpu=4":            "{2 mi210}",
		"gpu:mi210:4(S:0,1),shard:mi210:32": "{4 mi210}",
		"gpu:a:2(IDX:0,2),gpu:b:1(IDX:3)":   "{3 }",
		"gpu:2080:4":                        "{4 2080}",
		"gpu:mi210:no_consume:8":            "{8 mi210}",
		"gres/gpu:0":                        "{0 }",
		"gpumem:64G,vgpu:2":                 "{0 }",
		"gpu:mi210:lots":                    `"gpu:mi210:lots" is not gpu:TYPE:COUNT`,
	} {
		if got := outcome(Generic(list)); got != want {
			t.Errorf("%s: got %s, want %s", list, got, want)
		}
	}
}

func TestTimeLimit(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"5:00": 5 * time.Minute, "1:30:00": 90 * time.Minute, "2-01:00:00": 49 * time.Hour,
		"UNLIMITED": 0, "Partition_Limit": 0, "INVALID": 0, "": 0,
	} {
		if got := TimeLimit(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
