package codeobject

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// User is the identity that the kernel checks a process's file accesses against.
type User struct {
	UID, GID int
	Groups   []int
}

// onOwnThread runs f on a thread that ends with it, so that f may change the thread's credentials.
func onOwnThread(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() { // the main thread never ends: hold it, and take another
			defer runtime.UnlockOSThread()
			onOwnThread(f)
			return
		}
		f()
	}()
	<-done
}

// become gives the calling thread the user's access to files, and no capability.
// Only the file-system ids change, so the user gains no right to signal or trace the thread.
func (u User) become() error {
	// Package unix makes these calls on one thread, where package syscall would make them on all.
	groupsErr := unix.Setgroups(u.Groups)
	_ = unix.Setfsgid(u.GID) // neither reports failure; asking for an invalid id reads the result
	_ = unix.Setfsuid(u.UID)
	gid, _ := unix.SetfsgidRetGid(-1)
	uid, _ := unix.SetfsuidRetUid(-1)

	// A collector that a user runs on their own jobs may not set its groups, and has that user's.
	isOwnUser := u.UID == unix.Geteuid()
	hasGroups := isOwnUser || (gid == u.GID && groupsErr == nil)
	if uid != u.UID || !hasGroups {
		return fmt.Errorf("read as user %d: the collector needs CAP_SETUID and CAP_SETGID", u.UID)
	}

	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("drop capabilities to read as user %d: %w", u.UID, err)
	}
	return nil
}
