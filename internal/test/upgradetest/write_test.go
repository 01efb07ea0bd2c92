package upgradetest

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/gpuledger/gpuledger/internal/bus"
	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

var name = flag.String("write", "", "write the fixture of this `name`")

func TestWrite(t *testing.T) {
	spooled := t.TempDir()
	f := fixture{stacktest.New(t), t.TempDir()} // with no name it is only tried out
	if *name != "" {
		f.dir = filepath.Join("testdata", *name)
	}
	spool, err := bus.OpenSpool(spooled, 1<<30)
	f.Must(errors.Join(err, os.MkdirAll(f.dir, 0o755)))
	defer spool.Close()
	spool.Drop(schema.Detail)
	messages := fstest.MapFS{}
	for i, m := range stacktest.Story(t, time.Now()) {
		subject, err := schema.ParseSubject(m.Subject)
		f.Must(errors.Join(err, spool.Put(subject, m.Payload)))
		messages[fmt.Sprintf("%03d/%s", i, m.Subject)] = &fstest.MapFile{Data: m.Payload}
	}
	f.pack("spool.zip", os.DirFS(spooled))
	f.pack("messages.zip", messages)
	f.publishMessages()
	f.Wait()
	f.pack("database.zip", fstest.MapFS{"database.sql": {Data: f.dump()}})

	questions, err := os.ReadFile("questions.sql")
	f.Must(err)
	var answers []answer
	for _, query := range strings.Split(strings.TrimSpace(string(questions)), "\n")[1:] {
		rows := f.Rows(query)
		answers = append(answers, answer{query, rows})
		if len(rows) == 0 {
			t.Errorf("%s has no answer, and so would check nothing", query)
		}
	}
	text, err := json.MarshalIndent(answers, "", "  ")
	f.Must(errors.Join(err, os.WriteFile(filepath.Join(f.dir, "answers.json"), append(text, '\n'), 0o644)))
}

func (f fixture) pack(name string, files fs.FS) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	f.Must(errors.Join(archive.AddFS(files), archive.Close()))
	f.Must(os.WriteFile(filepath.Join(f.dir, name), packed.Bytes(), 0o644))
}

// dump is plain SQL, less the lines that only psql or a later Postgres knows.
func (f fixture) dump() []byte {
	program, err := local.PostgresProgram("", "pg_dump")
	f.Must(err)
	cmd := exec.CommandContext(f.Context(), program, "--inserts", "--no-comments", f.URL(local.Superuser))
	cmd.Stderr = f.Output()
	dump, err := cmd.Output()
	f.Must(err)
	return regexp.MustCompile(`(?m)^(\\(un)?restrict|SET transaction_timeout) .*\n`).ReplaceAll(dump, nil)
}
