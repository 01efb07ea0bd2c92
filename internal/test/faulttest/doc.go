// Package faulttest holds only tests. They run the parts as processes on loopback and break them.
// One compares what the collectors produced with what SQL returns, and docs/testing.md lists
// its faults. The others check what an operator is shown.
package faulttest
