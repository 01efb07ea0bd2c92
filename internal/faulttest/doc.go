// Package faulttest holds only a test. It runs collectors, a three-node JetStream cluster, two
// ingesters and Postgres as processes on loopback, breaks them by turns, and compares what the
// collectors produced with what SQL returns. docs/operations.md lists the faults.
package faulttest
