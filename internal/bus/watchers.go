package bus

import "strings"

// Schedulers lists those that can be watched.
var Schedulers = []string{"slurm", "kubernetes"}

// No node's credential can have this in its name.
const watcherMark = "@"

// WatcherHost stands for the host in the subjects of a scheduler's watcher.
func WatcherHost(scheduler string) string { return watcherMark + scheduler }

// Watched returns the scheduler whose watcher a subject's host stands for.
func Watched(host string) (scheduler string, isWatcher bool) {
	return strings.CutPrefix(host, watcherMark)
}
