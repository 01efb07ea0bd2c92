package credentials

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/gpuledger/gpuledger/internal/daemon/wholefile"
	"github.com/gpuledger/gpuledger/internal/text/hostlist"
)

const authorityYears, serverYears = 20, 5

// IssueServer writes a new server.crt and server.key for the names, and for loopback. The authority that signs
// them, and the web page's login, are made once: nodes that trust ca.crt need nothing new when a name is added.
func IssueServer(dir string, names []string) error {
	server := &x509.Certificate{
		Subject:  pkix.Name{CommonName: "gpuledger server"},
		NotAfter: time.Now().AddDate(serverYears, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature,
		// Brokers are each other's clients.
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, name := range append([]string{"localhost", "127.0.0.1"}, names...) {
		address := net.ParseIP(name)
		switch {
		case address != nil:
			server.IPAddresses = append(server.IPAddresses, address)
		case hostlist.Name.MatchString(name):
			server.DNSNames = append(server.DNSNames, name)
		default:
			return fmt.Errorf("server %.60q is neither a host's name nor an address: "+
				"leave out any scheme and port", name)
		}
	}

	authority, err := loadAuthority(filepath.Join(dir, "ca"))
	if err == nil {
		err = sign(filepath.Join(dir, "server"), server, &authority)
	}
	if err != nil {
		return fmt.Errorf("issue the server's certificate: %w", err)
	}
	return issueWebLogin(dir)
}

func loadAuthority(stem string) (tls.Certificate, error) {
	if _, err := os.Stat(stem + ".crt"); errors.Is(err, fs.ErrNotExist) {
		authority := &x509.Certificate{
			Subject:               pkix.Name{CommonName: "gpuledger authority"},
			NotAfter:              time.Now().AddDate(authorityYears, 0, 0),
			KeyUsage:              x509.KeyUsageCertSign,
			IsCA:                  true,
			BasicConstraintsValid: true,
			MaxPathLenZero:        true,
		}
		if err := sign(stem, authority, nil); err != nil {
			return tls.Certificate{}, err
		}
	}
	return tls.LoadX509KeyPair(stem+".crt", stem+".key")
}

// sign writes a new key and its certificate. With no authority, the key signs for itself.
func sign(stem string, template *x509.Certificate, authority *tls.Certificate) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}

	template.NotBefore = time.Now().AddDate(0, 0, -1) // a node's clock may be behind
	signed, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}

	if err := os.MkdirAll(filepath.Dir(stem), 0o700); err != nil {
		return err
	}
	if err := writePEM(stem+".key", "PRIVATE KEY", private, 0o600); err != nil {
		return err
	}
	return writePEM(stem+".crt", "CERTIFICATE", signed, 0o644)
}

func writePEM(path, kind string, content []byte, mode os.FileMode) error {
	return wholefile.Write(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), mode)
}

const webConfig = `# For gpuledger serve --web-config. Paths start at this file.
# To add a user, run: htpasswd -nB NAME | sed -n 's/^\(.*\):/  \1: /p' >> web.yml
tls_server_config: {cert_file: server.crt, key_file: server.key}
basic_auth_users:
  gpuledger: %s
`

func issueWebLogin(dir string) error {
	config := filepath.Join(dir, "web.yml")
	if _, err := os.Stat(config); !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	password := rand.Text()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	if err != nil {
		return err
	}
	if err := wholefile.Write(filepath.Join(dir, "web.password"), []byte(password+"\n"), 0o600); err != nil {
		return err
	}
	return wholefile.Write(config, fmt.Appendf(nil, webConfig, hash), 0o600)
}
