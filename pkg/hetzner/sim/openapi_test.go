package sim_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
)

type node = map[string]any

// document is Hetzner's OpenAPI document.
type document struct {
	overview   string
	operations map[string]node // by route
	schemas    map[string]*jsonschema.Schema
}

var (
	documentMu sync.Mutex
	loaded     *document
)

func openAPI(t *testing.T) *document {
	t.Helper()
	path := bed.Data(t, "hetzner", "cloud.spec.json")
	documentMu.Lock()
	defer documentMu.Unlock()
	if loaded != nil {
		return loaded
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	root, err := jsonschema.UnmarshalJSON(file)
	if err != nil {
		t.Fatal(err)
	}
	loaded = &document{dig(root, "info", "description").(string), map[string]node{}, map[string]*jsonschema.Schema{}}
	for path, methods := range dig(root, "paths").(node) {
		for method, operation := range methods.(node) {
			loaded.operations[strings.ToUpper(method)+" "+strings.Replace(path, "{action_id}", "{id}", 1)] = operation.(node)
		}
	}
	return loaded
}

func dig(value any, path ...string) any {
	for _, key := range path {
		object, _ := value.(node)
		value = object[key]
	}
	return value
}

// tighten makes a schema refuse fields that it does not name, and allows what
// hcloud-go knows of the API and the document does not.
func tighten(schema node) {
	properties, _ := schema["properties"].(node)
	for _, property := range properties {
		tighten(property.(node))
	}
	if items, ok := schema["items"].(node); ok {
		tighten(items)
	}
	if len(properties) == 0 {
		return
	}
	if schema["additionalProperties"] == nil {
		schema["additionalProperties"] = false
	}
	if properties["os_flavor"] != nil {
		properties["deprecation"] = node{"type": []any{"object", "null"}, "required": []any{"announced", "unavailable_after"}}
	}
	if properties["architecture"] != nil && properties["os_flavor"] == nil && properties["cores"] == nil { // an ISO's is nullable, but its enum lacks null
		properties["architecture"] = node{"enum": []any{"x86", "arm", nil}}
	}
	if properties["assignee_type"] != nil {
		properties["assignee_type"] = node{"enum": []any{"server", "load_balancer", "unassigned"}}
	}
	if properties["dns_ptr"] != nil && len(properties) == 2 { // a load balancer's address, among others
		properties["id"], properties["blocked"] = node{"type": "integer"}, node{"type": "boolean"}
	}
	if properties["listen_port"] != nil && properties["status"] != nil {
		properties["detail"] = node{"type": "string"}
	}
	if properties["actions"] != nil && properties["meta"] == nil {
		properties["meta"] = node{"type": "object"}
	}
}

const membersRoute = "GET /networks/{id}/members"

// check returns how a reply departs from the document.
func (d *document) check(route string, got response) error {
	status := strconv.Itoa(got.status)
	switch { // these are newer than the document
	case route == membersRoute && got.status == 200:
		return nil
	case route == "DELETE /load_balancers/{id}" && got.status == 201:
		route = "POST /load_balancers/{id}/actions/change_type"
	}
	if got.status >= 400 {
		if d.operations[route] == nil {
			route = "GET /servers" // an unknown route's error looks like any other
		}
		if err := d.checkCode(route, status, got.get("error.code")); err != nil {
			return err
		}
		status = status[:1] + "xx"
	}
	documented := dig(d.operations[route], "responses", status)
	source, hasBody := dig(documented, "content", "application/json", "schema").(node)
	if documented == nil || hasBody != (got.text != "") {
		return fmt.Errorf("the document has no such %s reply", status)
	}
	if !hasBody {
		return nil
	}
	schema, err := d.compile(route+status, source)
	if err != nil {
		return err
	}
	return schema.Validate(got.body)
}

func (d *document) compile(key string, source node) (schema *jsonschema.Schema, err error) {
	documentMu.Lock()
	defer documentMu.Unlock()
	if d.schemas[key] == nil {
		tighten(source)
		compiler := jsonschema.NewCompiler()
		compiler.AssertFormat()
		if err := compiler.AddResource("mem:reply", source); err != nil {
			return nil, err
		}
		d.schemas[key], err = compiler.Compile("mem:reply")
	}
	return d.schemas[key], err
}

var errorRow = regexp.MustCompile("\\| `(\\d+)` \\| `(\\w+)` \\|")

// checkCode looks an error up in the tables of its operation and of the whole API.
func (d *document) checkCode(route, status, code string) error {
	for _, row := range errorRow.FindAllStringSubmatch(d.operations[route]["description"].(string)+d.overview, -1) {
		if row[2] == code && row[1] == status {
			return nil
		} else if row[2] == code {
			return fmt.Errorf("%s has the status %s, not %s", code, row[1], status)
		}
	}
	// The tables leave out refusals that must exist; these codes are hcloud-go's or another operation's.
	unlisted := []string{
		"volume_already_attached", "server_not_attached_to_network", "primary_ip_datacenter_mismatch",
		"networks_overlap", "no_subnet_available", "ip_not_available", "vswitch_id_already_used", "cloud_resource_ip_not_allowed",
		"load_balancer_target_not_found", "load_balancer_not_attached_to_network", "primary_ip_assigned",
	}
	if !slices.Contains(unlisted, code) {
		return fmt.Errorf("the document does not give the code %s here", code)
	}
	return nil
}

func conform(t *testing.T, route string, got response) {
	t.Helper()
	if os.Getenv("HSTAGE_TEST_DATA") == "" {
		return
	}
	if err := openAPI(t).check(route, got); err != nil {
		t.Errorf("%s departs from the OpenAPI document: %v", route, err)
	}
}

func TestServesTheDocumentedRoutes(t *testing.T) {
	d, served := openAPI(t), sim.Routes()
	for _, route := range served {
		if d.operations[route] == nil && route != membersRoute {
			t.Errorf("%s is served but not documented", route)
		}
	}
	outOfScope := regexp.MustCompile(` /zones|/metrics$`)
	for route := range d.operations {
		if !slices.Contains(served, route) && !outOfScope.MatchString(route) {
			t.Errorf("%s is documented but not served", route)
		}
	}
}

func TestTheCheckAgainstTheDocumentCanFail(t *testing.T) {
	d, a := openAPI(t), start(t, sim.Options{}, sim.Server{Name: "web"})
	for name, spoil := range map[string]func(*response){
		"a missing field": func(r *response) { delete(dig(r.body, "server").(node), "locked") },
		"an extra field":  func(r *response) { dig(r.body, "server", "location").(node)["planet"] = "Earth" },
		"a wrong value":   func(r *response) { dig(r.body, "server").(node)["status"] = "asleep" },
		"a wrong status":  func(r *response) { r.status = 201 },
		"a code under another status": func(r *response) {
			r.status, r.body = 409, node{"error": node{"code": "locked", "message": "locked"}}
		},
	} {
		got := a.ok("GET /servers/$web")
		if spoil(&got); d.check("GET /servers/{id}", got) == nil {
			t.Errorf("a reply with %s passes", name)
		}
	}
}

// TestEveryRoute has each route answer once with success and once with an error. The api helper checks
// each reply against the document.
func TestEveryRoute(t *testing.T) {
	a := start(t, sim.Options{Datacenters: true}, sim.SSHKey{Name: "ops"})
	for _, tour := range []func(*api){tourServers, tourNetworks, tourAddresses, tourLoadBalancers, tourCertificates, tourReads, tourDeletes} {
		tour(a)
	}
	for _, route := range sim.Routes() {
		if !a.reached[route] {
			t.Errorf("the tour leaves out %s", route)
		}
		a.token = "wrong"
		a.check(route, a.do(strings.ReplaceAll(route, "{id}", "77")), []string{"error.code=unauthorized"})
		if a.token = sim.DefaultToken; strings.Contains(route, "{id}") {
			a.check(route, a.do(strings.ReplaceAll(route, "{id}", "77")), []string{"error.code=not_found"})
		}
		if !strings.HasPrefix(route, "GET") {
			a.check(route, a.do(strings.ReplaceAll(route, "{id}", "77")+" {"), []string{"error.code=json_error"})
		}
	}
}
