package web

import (
	"crypto/sha256"
	"net/http"
	"os"
	"sync"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v2"
	"golang.org/x/crypto/bcrypt"
)

// A protection is what a Prometheus web configuration file asks of a client.
type protection struct{ toolkit.Config }

// readProtection returns one that asks nothing if the file cannot be read.
func readProtection(path string) protection {
	var config toolkit.Config
	text, err := os.ReadFile(path)
	if err != nil || yaml.Unmarshal(text, &config) != nil {
		return protection{}
	}
	return protection{config}
}

func (c protection) hasLogin() bool { return len(c.Users) > 0 || c.asksForCertificate() }

func (c protection) asksForCertificate() bool {
	// With no authority of its own, Go would accept any certificate that the system trusts.
	hasAuthority := c.TLSConfig.ClientCAs != "" || c.TLSConfig.ClientCAsText != ""
	return c.TLSConfig.ClientAuth == "RequireAndVerifyClientCert" && hasAuthority
}

// logins remembers the passwords that were right, since bcrypt is slow on purpose.
type logins struct{ proven sync.Map }

// enforced reports whether this request has itself shown a login. The file alone proves nothing: it may have
// changed since the toolkit read it, and TLS is never switched on for a server or a connection that lacks it.
func (l *logins) enforced(config protection, r *http.Request) bool {
	if config.asksForCertificate() && r.TLS != nil && len(r.TLS.VerifiedChains) > 0 {
		return true
	}

	user, password, _ := r.BasicAuth()
	hash, isUser := config.Users[user]
	if !isUser {
		return false
	}
	proof := sha256.Sum256([]byte(string(hash) + "\x00" + password))
	if _, isProven := l.proven.Load(proof); isProven {
		return true
	}
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil {
		return false
	}
	l.proven.Store(proof, true)
	return true
}
