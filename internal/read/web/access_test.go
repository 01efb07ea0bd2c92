package web

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/gpuledger/gpuledger/internal/demo/local"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

// webConfig returns the two parts of a web configuration file, and a client that trusts its certificate.
func webConfig(s *stacktest.Stack) (tls, login string, client *http.Client) {
	donor := httptest.NewTLSServer(http.NotFoundHandler())
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	s.Must(err)
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	s.Must(err)
	tls = fmt.Sprintf("tls_server_config:\n  cert: %q\n  key: %q\n",
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	return tls, fmt.Sprintf("basic_auth_users:\n  operator: %s\n", hash), donor.Client()
}

func TestAccess(t *testing.T) {
	s := stacktest.Idle(t)
	tls, login, trusting := webConfig(s)
	file := filepath.Join(t.TempDir(), "web.yml")
	configure := func(text string) { s.Must(os.WriteFile(file, []byte(text), 0o600)) }
	expect := func(t *testing.T, client *http.Client, url string, want int) {
		t.Helper()
		if status, page := get(t, client, url); status != want {
			t.Errorf("%s: status %d, want %d: %s", url, status, want, words(page))
		}
	}

	t.Run("beyond loopback it needs both TLS and a login", func(t *testing.T) {
		for _, text := range []string{"", tls, login, tls + "  client_auth_type: RequireAnyClientCert\n"} {
			configure(text)
			if server, err := Listen(":0", Config{WebConfig: file}); err == nil {
				t.Error("listens with", text, server.listener.Close())
			} else if !strings.Contains(err.Error(), "both TLS and a login") {
				t.Error(err)
			}
		}
	})

	t.Run("login", func(t *testing.T) {
		configure(tls + login)
		server, err := Listen("127.0.0.1:0",
			Config{WebConfig: file, DatabaseURL: s.URL(local.Reader), Logger: s.Logger(), Timeout: time.Minute})
		s.Must(err)
		server.exposed = true
		defer s.Background(server.Run)()
		address := server.listener.Addr().String()
		expect(t, trusting, server.Origin(), http.StatusUnauthorized)
		expect(t, trusting, "https://operator:wrong@"+address, http.StatusUnauthorized)
		expect(t, trusting, "https://operator:right@"+address, http.StatusOK)
		configure(tls)
		expect(t, trusting, server.Origin(), http.StatusServiceUnavailable)
	})

	t.Run("a client certificate is a login", func(t *testing.T) {
		authority, _, _ := strings.Cut(strings.SplitN(tls, "cert: ", 2)[1], "\n")
		configure(tls + "  client_auth_type: RequireAndVerifyClientCert\n  client_ca: " + authority + "\n")
		if asked := readProtection(file); !asked.TLSConfig.IsEnabled() || !asked.hasLogin() {
			t.Error("it does not count as TLS with a login")
		}
		if response, err := trusting.Get(serve(s, Config{WebConfig: file}).Origin()); err == nil {
			t.Error("a client with no certificate got", response.Status, response.Body.Close())
		}
	})

	t.Run("a login that the connection was not asked for opens nothing", func(t *testing.T) {
		configure("")
		origin := serve(s, Config{WebConfig: file, Token: "secret"}).Origin()
		expect(t, http.DefaultClient, origin+"/jobs", http.StatusForbidden)
		authority, _, _ := strings.Cut(strings.SplitN(tls, "cert: ", 2)[1], "\n")
		configure(tls + "  client_auth_type: RequireAndVerifyClientCert\n  client_ca: " + authority + "\n")
		expect(t, http.DefaultClient, origin+"/jobs", http.StatusForbidden)

		// The server asks for no certificate on a connection that is already open.
		configure(tls)
		origin = serve(s, Config{WebConfig: file, Token: "secret"}).Origin()
		expect(t, trusting, origin+"/jobs", http.StatusForbidden)
		configure(tls + "  client_auth_type: RequireAndVerifyClientCert\n  client_ca: " + authority + "\n")
		expect(t, trusting, origin+"/jobs", http.StatusForbidden)
	})

	t.Run("with no ingester, each page says so", func(t *testing.T) {
		origin := serve(s, Config{}).Origin()
		for _, path := range []string{"/", "/jobs"} {
			banner := []string{"New records are not arriving", "ingester fails"}
			expectation{path, http.StatusOK, banner}.check(t, origin)
		}
	})

	t.Run("token", func(t *testing.T) {
		origin := serve(s, Config{Token: "right"}).Origin()
		jar, _ := cookiejar.New(nil)
		client := &http.Client{Jar: jar}
		expect(t, client, origin+"/jobs", http.StatusForbidden)
		expect(t, client, Link(origin, "wrong"), http.StatusForbidden)
		expect(t, client, origin+"/assets/page.css", http.StatusOK)
		expect(t, client, Link(origin, "right"), http.StatusOK)
		expect(t, client, origin+"/jobs", http.StatusOK)
	})

	t.Run("only reading, and only by a name of loopback", func(t *testing.T) {
		origin := serve(s, Config{}).Origin()
		for _, c := range []struct {
			method, host string
			want         int
		}{
			{http.MethodGet, "localhost:8000", http.StatusOK},
			{http.MethodGet, "pages.example", http.StatusMisdirectedRequest},
			{http.MethodPost, "localhost", http.StatusMethodNotAllowed},
		} {
			request, _ := http.NewRequest(c.method, origin, nil)
			request.Host = c.host
			response, err := http.DefaultClient.Do(request)
			s.Must(err)
			s.Must(response.Body.Close())
			policy := response.Header.Get("Content-Security-Policy")
			if response.StatusCode != c.want || !strings.HasPrefix(policy, "default-src 'none'") {
				t.Errorf("%v: status %d, policy %q", c, response.StatusCode, policy)
			}
		}
	})

	t.Run("a database that is stuck or broken", func(t *testing.T) {
		s.Exec("BEGIN; LOCK ledger.host")
		expectation{"/", http.StatusGatewayTimeout, []string{"took too long"}}.check(t,
			serve(s, Config{Timeout: 100 * time.Millisecond}).Origin())
		s.Exec("ROLLBACK")
		s.Exec("ALTER VIEW hosts RENAME TO gone")
		expectation{"/", http.StatusServiceUnavailable, []string{"gpuledger migrate", "!SQLSTATE"}}.check(t,
			serve(s, Config{}).Origin())
	})
}
