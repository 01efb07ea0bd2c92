package slurm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/gpuledger/gpuledger/internal/text/slurmtext"
	"github.com/gpuledger/gpuledger/schema"
)

// readNodes also notes which of them offer GPUs.
func (s *Source) readNodes(ctx context.Context) (nodes []*schema.Offer, err error) {
	command := program{args: []string{"scontrol", "--all", "--local", "show", "node"}}
	err = s.programs.run(ctx, command, func(out io.Reader) (err error) {
		nodes, err = parseNodes(out)
		return err
	})
	if err != nil {
		return nil, err
	}

	s.offers = map[string]bool{}
	for _, node := range nodes {
		if *node.GPUs > 0 {
			s.offers[node.Node] = true
		}
	}
	if len(s.offers) == 0 { // the site hands out whole nodes, and Slurm knows nothing of GPUs
		for _, node := range nodes {
			node.GPUs = nil
		}
	}
	return nodes, nil
}

func parseNodes(out io.Reader) (nodes []*schema.Offer, err error) {
	err = eachLine(out, func(line []byte) error {
		key, value, _ := strings.Cut(string(line), "=")
		if key == "NodeName" {
			name, _, _ := strings.Cut(value, " ")
			nodes = append(nodes, &schema.Offer{Node: strings.Clone(name)})
		}
		if len(nodes) == 0 {
			return nil
		}
		return setNode(nodes[len(nodes)-1], key, value)
	})
	if err != nil {
		return nil, err
	}

	if len(nodes) == 0 {
		return nil, errors.New("it lists no node")
	}
	for _, node := range nodes {
		if node.GPUs == nil || node.Flags == nil {
			return nil, fmt.Errorf("node %.60q lacks the line Gres or State", node.Node)
		}
	}
	return nodes, nil
}

// These change with a node's load, and keep no work off it.
var loadFlags = []string{
	"IDLE", "MIXED", "ALLOCATED", "COMPLETING", "PLANNED", "CLOUD", "DYNAMIC_NORM", "DYNAMIC_FUTURE", "BLOCKED",
}

var reasonAndTime = regexp.MustCompile(`^(.*) \[[^\[@]*@(\d+)\]$`)

// setNode takes one line. The further lines of a reason are indented more deeply, so they pass for no other.
func setNode(node *schema.Offer, key, value string) error {
	first, _, _ := strings.Cut(value, " ")
	switch key {
	case "   Gres":
		gpus, err := slurmtext.Generic(first)
		if err != nil {
			return fmt.Errorf("node %.60q: Gres: %w", node.Node, err)
		}
		node.GPUs, node.GPUType = new(int32(gpus.Count)), text(gpus.Type)
	case "   Partitions":
		node.Partitions = strings.Split(first, ",")
	case "   State":
		isOfLoad := func(flag string) bool { return slices.Contains(loadFlags, flag) }
		node.Flags = slices.DeleteFunc(strings.Split(first, "+"), isOfLoad)
	case "   Reason":
		node.Reason = text(value)
		if match := reasonAndTime.FindStringSubmatch(value); match != nil {
			node.Reason = text(match[1])
			node.Since, _ = readTime(match[2]) // the time is only a nicety
		}
	}
	return nil
}
