package codeobject

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gpuledger/gpuledger/schema"
)

// start gives a worker to each user who has files to be read and has none.
// Each channel closes when its worker is done.
func (w *Watcher) start() (started []chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range w.processes {
		uid := p.UID
		if len(p.Paths) == 0 || w.workers[uid] || len(w.workers) >= maxWorkers {
			continue
		}
		w.workers[uid] = true
		done := make(chan struct{})
		started = append(started, done)
		go func() {
			defer close(done)
			w.work(uid)
		}()
	}
	return started
}

// work reads a user's files until none is left.
func (w *Watcher) work(uid uint32) {
	for {
		p, due := w.next(uid)
		if p == nil {
			return
		}
		err := w.read(p, due)
		w.noteFailure(p, due, err)
	}
}

// next takes the unread files of one of a user's processes, or retires the user's worker.
func (w *Watcher) next(uid uint32) (*watched, Mapped) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range w.processes {
		if p.UID == uid && len(p.Paths) > 0 {
			due := p.Mapped
			p.Paths = nil
			return p, due
		}
	}
	delete(w.workers, uid)
	return nil, Mapped{}
}

func (w *Watcher) read(p *watched, due Mapped) error {
	// Through one descriptor, the user and the root are of the same process even if its pid is reused.
	pinned, err := os.Open(due.Dir)
	if err != nil {
		return err
	}
	defer pinned.Close()
	dir := "/proc/self/fd/" + strconv.Itoa(int(pinned.Fd()))
	user, err := readUser(dir + "/status")
	if err != nil {
		return err
	}
	program, _ := os.Readlink(dir + "/exe")
	chroot, _ := os.Readlink(dir + "/root") // the map names files as the collector would

	return w.reader.As(Process{Root: dir + "/root", User: user, Env: due.Env}, func(s *Session) {
		spent := threadTime()
		for _, mapped := range due.Paths {
			path := mapped
			if inside, found := strings.CutPrefix(mapped, chroot+"/"); found {
				path = "/" + inside
			}
			code, err := s.Code(path)
			// Just-in-time compilers load libraries and delete them all the time.
			if !isMissing(err) || mapped == program {
				w.add(p, binaries(path, mapped == program, code, err))
			}

			now := threadTime()
			cost := min(now-spent, cpuBurst.Microseconds())
			_ = w.budget.WaitN(context.Background(), int(cost)) // cannot fail within the burst
			spent = now
		}
	})
}

func (w *Watcher) noteFailure(p *watched, due Mapped, err error) {
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) { // it has ended
		return
	}
	w.add(p, binaries(due.Paths[0], false, Code{}, err))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = fmt.Errorf("read the binaries of a process: %w", err)
}

func (w *Watcher) add(p *watched, found []schema.Binary) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(found) == 0 || p.bytes > maxListBytes {
		return
	}
	for _, binary := range found {
		p.bytes += 256 + len(binary.Path) + len(strings.Join(binary.Targets, ""))
	}
	if p.bytes > maxListBytes {
		found = binaries("...", false, Code{}, errors.New("it maps more files than are listed"))
	}
	p.record.Binaries = append(p.record.Binaries, found...)
	p.changed = true
}

// binaries turns one file into its entries of a record. One that cannot be read to the end gets no targets.
func binaries(path string, isProgram bool, code Code, err error) []schema.Binary {
	file := schema.Binary{Path: path, IsProgram: isProgram}
	if code.Format != "" {
		file.Format = new(string(code.Format))
	}
	if err != nil {
		file.Problem = new(fmt.Sprintf("%.200s", err))
		return []schema.Binary{file}
	}
	if code.Format == Kpack && len(code.Groups) == 0 {
		file.Targets = []string{}
		return []schema.Binary{file}
	}
	var found []schema.Binary
	for _, group := range code.Groups {
		file.Targets = group.Targets
		file.Units = new(int32(group.Units))
		found = append(found, file)
	}
	return found
}

// readUser takes the file-system ids and the groups from /proc/PID/status.
func readUser(status string) (User, error) {
	file, err := os.Open(status)
	if err != nil {
		return User{}, err
	}
	defer file.Close()

	ids := map[string][]int{}
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		key, list, _ := strings.Cut(lines.Text(), ":")
		if key != "Uid" && key != "Gid" && key != "Groups" {
			continue
		}
		for field := range strings.FieldsSeq(list) {
			id, err := strconv.Atoi(field)
			if err != nil {
				return User{}, fmt.Errorf("%s in its status: %w", key, err)
			}
			ids[key] = append(ids[key], id)
		}
	}

	// The four ids are the real, the effective, the saved and the file system's.
	if lines.Err() != nil || len(ids["Uid"]) != 4 || len(ids["Gid"]) != 4 {
		return User{}, errors.Join(errors.New("its status names no user"), lines.Err())
	}
	return User{UID: ids["Uid"][3], GID: ids["Gid"][3], Groups: ids["Groups"]}, nil
}

// threadTime is the CPU time of the calling thread, in microseconds.
func threadTime() int64 {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used) // every kernel has this clock
	return used.Nano() / 1000
}
