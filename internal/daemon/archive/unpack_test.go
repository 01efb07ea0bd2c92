package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"strings"
	"testing"
)

func TestAnArchiveCannotReachOutOrFillTheDisk(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	for _, c := range []struct {
		entry tar.Header
		want  string
	}{
		{tar.Header{Name: "../outside"}, "escapes"},
		{tar.Header{Name: scratch + "/outside"}, "escapes"},
		{tar.Header{Name: "sys/name", Typeflag: tar.TypeSymlink, Linkname: "/etc/passwd"}, "neither a file"},
		{tar.Header{Name: "sys/name", Typeflag: tar.TypeSymlink, Linkname: "a/../../.."}, "neither a file"},
		{tar.Header{Name: "dev/kmsg", Typeflag: tar.TypeChar}, "neither a file"},
		{tar.Header{Name: "large", Size: maxBytes + 1}, "512 MiB"},
		{tar.Header{Name: "cut", Size: 10}, "unexpected EOF"},
	} {
		var packed bytes.Buffer
		zipped := gzip.NewWriter(&packed)
		if err := tar.NewWriter(zipped).WriteHeader(&c.entry); err != nil || zipped.Close() != nil {
			t.Fatal(err)
		}
		if _, err := Unpack(&packed); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c.entry, err)
		}
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("%s is left behind", left[0].Name())
	}
}
