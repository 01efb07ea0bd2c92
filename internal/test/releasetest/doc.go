// Package releasetest holds only tests. They build each release from git's history, and check that what it
// offered and what it stored still work with today's code. `make promises` runs them.
package releasetest
