package schema

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
)

// A Lane is a class of traffic with a stream, a spool and a sequence of its own.
type Lane string

// The lanes. Under pressure Detail is dropped before Facts.
const (
	Facts  Lane = "facts"  // topology, processes and health
	Detail Lane = "detail" // timings and samples
	Import Lane = "import" // whatever comes from files
)

const version = "v1"

// Subject is the address of a message: gpuledger.v1.LANE.CLUSTER.HOST.KIND.
// The broker ties a credential to it, so the ingester trusts it over the content.
type Subject struct {
	Lane    Lane
	Cluster string
	Host    string
	Kind    string
}

func (s Subject) String() string { return s.tokens(version, "") }

// Pattern matches s in every version of the format. An empty field matches anything.
func (s Subject) Pattern() string { return s.tokens("*", "*") }

// Origin is the part of the subject that names the sender: CLUSTER.HOST, escaped.
func (s Subject) Origin() string { return escape(s.Cluster) + "." + escape(s.Host) }

// Query escaping leaves no wildcard, space or slash, and only the dot to deal with.
func escape(name string) string { return strings.ReplaceAll(url.QueryEscape(name), ".", "%2E") }

func (s Subject) tokens(version, blank string) string {
	tokens := []string{"gpuledger", version}
	for _, name := range []string{string(s.Lane), s.Cluster, s.Host, s.Kind} {
		tokens = append(tokens, cmp.Or(escape(name), blank))
	}
	return strings.Join(tokens, ".")
}

// ParseSubject is the inverse of Subject.String.
func ParseSubject(text string) (Subject, error) {
	tokens := strings.Split(text, ".")
	if len(tokens) != 6 || tokens[0] != "gpuledger" {
		return Subject{}, fmt.Errorf("subject %q is not gpuledger.VERSION.LANE.CLUSTER.HOST.KIND", text)
	}
	if tokens[1] != version {
		return Subject{}, fmt.Errorf("format version %q is unknown: upgrade the ingester", tokens[1])
	}

	for i, token := range tokens {
		name, _ := url.QueryUnescape(token) // a bad escape fails the comparison below
		tokens[i] = Text(name)
	}
	s := Subject{Lane: Lane(tokens[2]), Cluster: tokens[3], Host: tokens[4], Kind: tokens[5]}
	if s.String() != text || s.Cluster == "" || s.Host == "" {
		return Subject{}, fmt.Errorf("subject %q has a name that is empty or wrongly escaped", text)
	}
	return s, nil
}
