// Package upgradetest holds only a test, and what releases have stored: in each folder of testdata
// a database, a spool and messages, which every later release must open. `make fixtures NAME=0.2`
// adds a folder. One that was released is never written again.
package upgradetest
