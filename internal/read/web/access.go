package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// The pages have no inline script or style, so text that slipped past the templates could do nothing.
const policy = "default-src 'none'; style-src 'self'; img-src 'self'; script-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard lets a request through only if it may read the fleet.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		// The toolkit reads its file again for every request, so the login can vanish while the page is served.
		login := s.logins.enforced(readProtection(s.config.WebConfig), r)
		isProxied := s.proxies != nil // which identify then insists on
		protected := r.TLS != nil && (login || isProxied)
		switch {
		case s.exposed && !protected:
			http.Error(w, "The web configuration file asked this connection for no login, so the page is closed.",
				http.StatusServiceUnavailable)
		case !protected && !isProxied && !namesLoopback(r.Host):
			// Another site can point its own name at 127.0.0.1, and read the page through a visitor's browser.
			http.Error(w, "This page answers only as localhost or 127.0.0.1, unless TLS and a login are configured.",
				http.StatusMisdirectedRequest)
		case login || s.config.Token == "" || strings.HasPrefix(r.URL.Path, "/assets/"):
			next.ServeHTTP(w, r)
		default:
			s.checkToken(w, r, next)
		}
	})
}

func namesLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}

// checkToken exchanges the token of a link for a cookie, so that it leaves the address bar.
func (s *Server) checkToken(w http.ResponseWriter, r *http.Request, next http.Handler) {
	valid := func(token string) bool {
		return subtle.ConstantTimeCompare([]byte(token), []byte(s.config.Token)) == 1
	}
	// A browser has one jar for all ports, so each stack's cookie needs a name of its own.
	digest := sha256.Sum256([]byte(s.config.Token))
	name := fmt.Sprintf("gpuledger-%x", digest[:4])

	if query := r.URL.Query(); valid(query.Get("token")) {
		http.SetCookie(w, &http.Cookie{
			Name: name, Value: s.config.Token, Path: "/",
			HttpOnly: true, Secure: s.secure, SameSite: http.SameSiteLaxMode,
		})
		query.Del("token")
		here := url.URL{Path: "/" + strings.TrimLeft(r.URL.Path, "/"), RawQuery: query.Encode()}
		http.Redirect(w, r, here.String(), http.StatusSeeOther)
		return
	}

	cookie, err := r.Cookie(name)
	if err != nil || !valid(cookie.Value) {
		s.refuse(w, problem{http.StatusForbidden, "This page needs its link",
			"Run gpuledger link as the user who started the stack, and open the link that it prints."})
		return
	}
	next.ServeHTTP(w, r)
}
