package sim_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
)

// FuzzRequest checks that any request gets JSON and no server error, and that the servers can be listed after it.
func FuzzRequest(f *testing.F) {
	f.Add("GET", "servers", "label_selector=a+in+(b)&sort=name:desc&page=2&per_page=0", "")
	f.Add("POST", "servers", "", `{"name": "b", "server_type": "cx23", "image": 1, "networks": [1], "public_net": {"enable_ipv4": false}}`)
	f.Add("PUT", "servers/7", "", `{"labels": {"a": null}}`)
	f.Add("POST", "servers/7/actions/attach_to_network", "", `{"network": 1, "ip": "10.0.0.300", "alias_ips": [""]}`)
	f.Add("POST", "networks", "", `{"name": "b", "ip_range": "10.0.0.0/8", "subnets": [{"type": "cloud", "ip_range": "::/0"}]}`)
	f.Add("POST", "firewalls", "", `{"name": "b", "rules": [{"direction": "in", "protocol": "tcp", "port": "1-", "source_ips": ["0.0.0.0/0"]}], "apply_to": [{"type": "server"}]}`)
	f.Fuzz(func(t *testing.T, method, path, query, body string) {
		a := start(t, sim.Options{}, sim.Network{Name: "a"}, sim.Server{ID: 7, Name: "a"})
		send := func(method, path, query string) int {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", strings.NewReader(body))
			request.Method, request.URL = method, &url.URL{Path: "/v1/" + path, RawQuery: query}
			request.Header.Set("Authorization", "Bearer "+a.token)
			request.Header.Set("Content-Type", "application/json")
			reply := httptest.NewRecorder()
			a.ServeHTTP(reply, request)
			if reply.Code >= http.StatusInternalServerError || reply.Code != http.StatusNoContent && !json.Valid(reply.Body.Bytes()) {
				t.Errorf("%s %s: status %d: %s", method, path, reply.Code, reply.Body)
			}
			return reply.Code
		}
		send(method, path, query)
		if status := send(http.MethodGet, "servers", ""); status != http.StatusOK {
			t.Errorf("the list then has status %d", status)
		}
	})
}
