package sim_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hstage/hstage/pkg/hetzner/sim"
)

var epoch = time.Date(2026, time.December, 1, 12, 0, 0, 0, time.UTC)

// api speaks plain JSON to a simulator whose clock stands still until the test moves it. A request is
// one line, such as `PUT /servers/$web {"name": "db"}`, where $web is the id of the record of that name.
// Where Hetzner's OpenAPI document is at hand, every reply is checked against it.
type api struct {
	*sim.Simulator
	t       *testing.T
	now     time.Time
	token   string
	ids     map[string]string
	reached map[string]bool // routes that have answered with success
}

func start(t *testing.T, opts sim.Options, resources ...sim.Resource) *api {
	t.Helper()
	a := &api{t: t, now: epoch, token: sim.DefaultToken, ids: map[string]string{}, reached: map[string]bool{}}
	opts.Now = func() time.Time { return a.now }
	a.Simulator = sim.New(opts)
	a.add(resources...)
	return a
}

func (a *api) add(resources ...sim.Resource) {
	a.t.Helper()
	for _, r := range resources {
		if _, err := a.Project().Add(r); err != nil {
			a.t.Fatal(err)
		}
	}
}

func (a *api) pass(d time.Duration) { a.now = a.now.Add(d) }

func (a *api) details(name string) sim.ServerDetails {
	a.t.Helper()
	details, ok := a.Project().Details(name)
	if !ok {
		a.t.Fatalf("no server %s", name)
	}
	return details
}

type response struct {
	status int
	header http.Header
	text   string
	body   any
}

// get follows a path such as "servers.0.name". "#" is a list's length, and "*" joins its items with commas.
func (r response) get(path string) string { return lookup(r.body, strings.Split(path, ".")) }

func lookup(value any, path []string) string {
	if len(path) == 0 {
		return strings.Replace(fmt.Sprint(value), "<nil>", "null", 1)
	}
	switch value := value.(type) {
	case map[string]any:
		if field, ok := value[path[0]]; ok {
			return lookup(field, path[1:])
		}
	case []any:
		if path[0] == "#" {
			return strconv.Itoa(len(value))
		}
		var found []string
		for i, item := range value {
			if path[0] == "*" || path[0] == strconv.Itoa(i) {
				found = append(found, lookup(item, path[1:]))
			}
		}
		return strings.Join(found, ",")
	}
	return "absent"
}

func (a *api) through(handler http.Handler, token, request string) response {
	a.t.Helper()
	method, rest, _ := strings.Cut(request, " ")
	target, body, _ := strings.Cut(rest, " ")
	r := httptest.NewRequestWithContext(a.t.Context(), method, "/v1"+target, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, r)
	got := response{status: w.Code, header: w.Header(), text: w.Body.String()}
	decoder := json.NewDecoder(w.Body)
	decoder.UseNumber()
	if err := decoder.Decode(&got.body); err != nil && w.Code != http.StatusNoContent {
		a.t.Fatalf("%s: %v", request, err)
	}
	return got
}

var ownKinds = []string{
	"servers", "networks", "firewalls", "volumes", "primary_ips", "floating_ips", "placement_groups", "ssh_keys", "load_balancers", "certificates",
}

// state returns all that the project holds, and notes the ids by name.
func (a *api) state() string {
	a.t.Helper()
	var all strings.Builder
	for _, kind := range ownKinds {
		got := a.through(a.Direct(), sim.DefaultToken, "GET /"+kind+"?per_page=50")
		ids := strings.Split(got.get(kind+".*.id"), ",")
		for i, name := range strings.Split(got.get(kind+".*.name"), ",") {
			a.ids[name] = ids[i]
		}
		all.WriteString(got.text)
	}
	return all.String()
}

var variable = regexp.MustCompile(`\$\w+`)

func (a *api) expand(text string) string {
	a.t.Helper()
	return variable.ReplaceAllStringFunc(text, func(name string) string {
		if a.ids[name[1:]] == "" {
			a.state()
		}
		if a.ids[name[1:]] == "" {
			a.t.Fatalf("nothing is named %s", name)
		}
		return a.ids[name[1:]]
	})
}

func (a *api) do(request string) response {
	a.t.Helper()
	request = a.expand(request)
	got := a.through(a, a.token, request)
	route := routeOf(request)
	a.reached[route] = a.reached[route] || got.status < 300
	conform(a.t, route, got)
	return got
}

var number = regexp.MustCompile(`/\d+`)

func routeOf(request string) string {
	words := strings.Fields(request)
	path, _, _ := strings.Cut(words[1], "?")
	return words[0] + " " + number.ReplaceAllString(path, "/{id}")
}

// ok sends a request that must succeed, and checks facts such as "server.status=off".
func (a *api) ok(request string, facts ...string) response {
	a.t.Helper()
	got := a.do(request)
	if got.status >= 300 {
		a.t.Fatalf("%.200s: %d %s", request, got.status, got.text)
	}
	a.check(request, got, facts)
	return got
}

// refused sends a request that must get the error code and change nothing. After invalid_input
// comes the field, as in "invalid_input:name".
func (a *api) refused(want, request string) response {
	a.t.Helper()
	before := a.state()
	got := a.do(request)
	code, field, _ := strings.Cut(want, ":")
	facts := []string{"error.code=" + code}
	if code == "invalid_input" {
		facts = append(facts, "error.details.fields.0.name="+field)
	}
	a.check(request, got, facts)
	if a.state() != before {
		a.t.Errorf("%.200s changed the project", request)
	}
	return got
}

func (a *api) check(request string, got response, facts []string) {
	a.t.Helper()
	for _, fact := range facts {
		path, want, _ := strings.Cut(a.expand(fact), "=")
		if value := got.get(path); value != want {
			a.t.Errorf("%.200s: %s is %q, want %q %s", request, path, value, want, strings.TrimPrefix(got.get("error"), "absent"))
		}
	}
}

// create returns the request for a cx23 with Debian. Later fields of a JSON object win.
func create(name, fields string) string {
	return fmt.Sprintf(`POST /servers {"name": %q, "server_type": "cx23", "image": "debian-12", %s}`, name, cmp.Or(fields, `"labels": {}`))
}

// act returns the request for an action of a server.
func act(server, action string, body ...string) string {
	return fmt.Sprintf("POST /servers/$%s/actions/%s %s", server, action, strings.Join(body, ""))
}

func in(networks ...string) (attachments []sim.Attachment) {
	for _, name := range networks {
		attachments = append(attachments, sim.Attachment{Network: name})
	}
	return attachments
}
