package credentials

import (
	"crypto/tls"
	"crypto/x509"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	if err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, _ := os.ReadFile(filepath.Join(dir, path))
		info, err := entry.Info()
		public := path == AuthorizationFile || filepath.Ext(path) == ".crt"
		if err == nil && !public && info.Mode() != 0o600 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		files[path] = string(text)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files
}

func TestIssuingAgainKeepsWhatNodesHold(t *testing.T) {
	dir := t.TempDir()
	issue := func(server string, hosts ...string) (made int, files map[string]string) {
		made, _, err := Issue(dir, Request{Cluster: "lab", Hosts: hosts})
		if err == nil {
			err = IssueServer(dir, []string{server})
		}
		if err != nil {
			t.Fatal(err)
		}
		return made, contents(t, dir)
	}
	_, first := issue("ledger.example.org", "gpu1", "gpu2")
	made, second := issue("192.0.2.7", "gpu2", "gpu3")
	if made != 1 || strings.Count(second[AuthorizationFile], "nkey:") != 6 {
		t.Errorf("made %d keys:\n%s", made, second[AuthorizationFile])
	}
	for path, text := range first {
		renewed := path == AuthorizationFile || strings.HasPrefix(path, "server.")
		if renewed == (text == second[path]) {
			t.Errorf("%s: should have been renewed: %t", path, renewed)
		}
		if filepath.Ext(path) == extension && strings.Contains(second[AuthorizationFile], strings.TrimSpace(text)) {
			t.Errorf("%s holds the secret of %s", AuthorizationFile, path)
		}
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(first["ca.crt"]))
	pair, err := tls.X509KeyPair([]byte(second["server.crt"]), []byte(second["server.key"]))
	if err == nil {
		_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: trusted, DNSName: "192.0.2.7"})
	}
	if err != nil {
		t.Errorf("the new certificate, under the first authority: %v", err)
	}
}

func TestDamagedKeysAreNamed(t *testing.T) {
	dir, request := t.TempDir(), Request{Cluster: "lab", Hosts: []string{"gpu1", "gpu2"}}
	if _, _, err := Issue(dir, request); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"": "gpu2.nk holds no key", contents(t, dir)["nodes/lab/gpu1.nk"]: "gpu2.nk hold the same key",
	} {
		if err := os.WriteFile(filepath.Join(dir, "nodes/lab/gpu2.nk"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, _, err := Issue(dir, request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBadNamesAreRefused(t *testing.T) {
	if _, _, err := Issue(t.TempDir(), Request{Cluster: "../lab"}); err == nil ||
		!strings.Contains(err.Error(), "letters, digits") {
		t.Errorf("a path as the cluster: %v", err)
	}
	if err := IssueServer(t.TempDir(), []string{"tls://ledger:4222"}); err == nil ||
		!strings.Contains(err.Error(), "leave out any scheme") {
		t.Errorf("a URL as the server: %v", err)
	}
}
