package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gpuledger/gpuledger/internal/test/stacktest"
)

func TestOnlyTheProxyNamesAUser(t *testing.T) {
	s := stacktest.Idle(t)
	listed := serve(s, Config{Proxy: Proxy{"X-User", []string{"127.0.0.0/30"}, []string{"ada"}}})
	unlisted := serve(s, Config{Proxy: Proxy{"X-User", []string{"127.0.0.2"}, []string{"ada"}}})
	for _, c := range []struct {
		server *Server
		names  []string
		want   int
	}{
		{listed, []string{"ada"}, http.StatusOK},
		{listed, []string{"bob"}, http.StatusForbidden},
		{listed, []string{"Ada"}, http.StatusForbidden},
		{listed, []string{"ada"}, http.StatusOK}, // on the connection that bob has used
		{listed, nil, http.StatusForbidden},
		{listed, []string{"ada", "bob"}, http.StatusForbidden},
		{unlisted, []string{"ada"}, http.StatusForbidden},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, c.server.Origin()+"/hosts", nil)
		s.Must(err)
		request.Header["X-User"] = c.names
		response, err := http.DefaultClient.Do(request)
		s.Must(err)
		s.Must(response.Body.Close())
		if response.StatusCode != c.want {
			t.Errorf("%q from %q gets %d, want %d",
				c.names, c.server.config.Proxy.Addresses, response.StatusCode, c.want)
		}
	}

	for want, proxy := range map[string]Proxy{
		"needs --proxies":      {UserHeader: "X-User"},
		"need --user-header":   {Operators: []string{"ada"}},
		"is not an address":    {UserHeader: "X-User", Addresses: []string{"proxy.example.org"}},
		"that leaves some out": {UserHeader: "X-User", Addresses: []string{"0.0.0.0/0"}},
	} {
		if _, err := Listen("127.0.0.1:0", Config{Proxy: proxy}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %s", proxy, err, want)
		}
	}
}
