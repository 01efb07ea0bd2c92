// Package layouttest holds only tests, of which packages may import which.
package layouttest
