package codeobject

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestPathsStayInsideTheRoot(t *testing.T) {
	host := t.TempDir()
	container := filepath.Join(host, "container")
	outside := write(t, host, "lib.so", plainBundle(nil, "gfx803"))
	write(t, container, "lib.so", plainBundle(nil, "gfx942"))
	for link, target := range map[string]string{"absolute": "/lib.so", "relative": "../lib.so", "host": outside} {
		must(t, os.Symlink(target, filepath.Join(container, link)))
	}
	var reader Reader
	for _, path := range []string{"/absolute", "/relative", "/../lib.so"} {
		code, err := read(t, &reader, ownProcess(container), path)
		expect(t, code, err, Bundle, group(1, "gfx942"))
	}
	if _, err := read(t, &reader, ownProcess(container), "/host"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a link to the host's file gave %v", err)
	}
}

func TestOnlyRegularFilesAreOpened(t *testing.T) {
	dir := t.TempDir()
	must(t, unix.Mkfifo(dir+"/fifo", 0o666))
	write(t, dir, "regular", plainBundle(nil, "gfx942"))
	watch, err := unix.InotifyInit1(unix.IN_NONBLOCK)
	must(t, err)
	defer unix.Close(watch)
	_, err = unix.InotifyAddWatch(watch, dir, unix.IN_OPEN)
	must(t, err)
	for name, want := range map[string]bool{"/fifo": false, "/regular": true} {
		_, err := read(t, new(Reader), ownProcess(dir), name)
		must(t, err)
		if n, _ := unix.Read(watch, make([]byte, 4096)); (n > 0) != want {
			t.Errorf("%s: opened is %t", name, n > 0)
		}
	}
}

func TestReadsOnlyWhatTheUserCould(t *testing.T) {
	if os.Geteuid() != 0 {
		err := new(Reader).As(Process{Root: "/", User: User{UID: os.Geteuid() + 1}},
			func(*Session) { t.Error("read anyway") })
		if err == nil {
			t.Error("an unprivileged reader took another user's identity")
		}
		return
	}
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o755))
	path := write(t, dir, "lib.so", plainBundle(nil, "gfx942"))
	must(t, os.Chown(path, 1000, 500))
	must(t, os.Chmod(path, 0o640))
	groups, _ := os.Getgroups()

	var reader Reader // shared: what the owner read must not reach the others through the cache
	for _, c := range []struct {
		user User
		want error
	}{
		{User{UID: 1000, GID: 1000}, nil},
		{User{UID: 1001, GID: 1001}, fs.ErrPermission},
		{User{UID: 1001, GID: 1001, Groups: []int{500}}, nil},
		{User{}, fs.ErrPermission}, // root in a container may have no capabilities
	} {
		must(t, reader.As(Process{Root: dir, User: c.user}, func(s *Session) {
			if _, err := s.Code("/lib.so"); !errors.Is(err, c.want) {
				t.Errorf("%v: got %v, want %v", c.user, err, c.want)
			}
			onOwnThread(func() {
				now, _ := os.Getgroups()
				if _, err := os.ReadFile(path); err != nil || !slices.Equal(now, groups) {
					t.Errorf("another thread changed too: groups %v, %v", now, err)
				}
			})
		}))
	}
}

func TestAFileIsParsedOnceUntilItChanges(t *testing.T) {
	dir := t.TempDir()
	var reader Reader
	parses := 0
	look := func() {
		must(t, reader.As(ownProcess(dir), func(s *Session) {
			_, _ = s.parsed("/lib.so", "", func(*io.SectionReader) parsed { parses++; return parsed{} })
		}))
	}
	for want, content := range []string{"first", "second"} {
		write(t, dir, "lib.so", []byte(content))
		look()
		look()
		if parses != want+1 {
			t.Errorf("%d parses after the %s content", parses, content)
		}
	}
}

func TestCacheIsBoundedAndKeepsWhatIsUsed(t *testing.T) {
	var c cache
	for inode := range uint64(100_000) {
		c.put(cacheKey{file: identity{inode: inode}}, parsed{})
		if _, kept := c.get(cacheKey{}); !kept {
			t.Fatalf("lost a file in constant use after %d others", inode)
		}
	}
	if held := len(c.young) + len(c.old); held > 15_000 {
		t.Errorf("holds %d files", held)
	}
}
