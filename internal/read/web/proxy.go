package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Proxy logs people in, and names each in a header. The zero value is no proxy.
type Proxy struct {
	UserHeader string
	Addresses  []string // from which it connects: single ones, or ranges such as 10.0.0.0/24
	Operators  []string // they see all; anyone else sees only their own jobs
}

// ranges checks the settings.
func (p Proxy) ranges() (ranges []netip.Prefix, err error) {
	switch {
	case p.UserHeader == "" && len(p.Addresses)+len(p.Operators) > 0:
		return nil, errors.New("--proxies and --operators need --user-header; without it, every login sees all")
	case p.UserHeader != "" && len(p.Addresses) == 0:
		return nil, errors.New("--user-header needs --proxies: the addresses from which the login proxy connects")
	}

	for _, text := range p.Addresses {
		prefix, err := netip.ParsePrefix(text)
		if address, addressErr := netip.ParseAddr(text); addressErr == nil {
			prefix, err = address.Prefix(address.BitLen())
		}
		if err != nil || prefix.Bits() == 0 {
			return nil, fmt.Errorf("--proxies: %q is not an address, or a range that leaves some out", text)
		}
		ranges = append(ranges, prefix)
	}
	return ranges, nil
}

// userKey finds, in a request's context, the user to whose jobs it is limited.
type userKey struct{}

// identify lets through only what the proxy sends, with the one name that it vouches for.
func (s *Server) identify(next http.Handler) http.Handler {
	proxy := s.config.Proxy
	if proxy.UserHeader == "" {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peer, _ := netip.ParseAddrPort(r.RemoteAddr) // no range contains the zero value
		if !slices.ContainsFunc(s.proxies, func(p netip.Prefix) bool { return p.Contains(peer.Addr().Unmap()) }) {
			http.Error(w, "This page answers only through its login proxy.", http.StatusForbidden)
			return
		}

		// A proxy that adds its name to the client's own, in either way, must not let that one through.
		user := strings.Join(r.Header.Values(proxy.UserHeader), ",")
		if user == "" || len(user) > 256 || strings.Contains(user, ",") || !utf8.ValidString(user) {
			http.Error(w, "The login proxy did not name one user in "+proxy.UserHeader+".", http.StatusForbidden)
			return
		}
		if !slices.Contains(proxy.Operators, user) {
			r = r.WithContext(context.WithValue(r.Context(), userKey{}, user))
		}
		next.ServeHTTP(w, r)
	})
}
