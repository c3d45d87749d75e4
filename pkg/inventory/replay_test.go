package inventory_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
)

var recordedHost = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// replay serves the replies recorded from real Keystone, Heat and Nova, all on one port. Where a path has
// several, those named win, and else the first does. Nova's list comes in its three recorded pages.
func replay(t *testing.T, chosen ...string) {
	t.Helper()
	type recording struct{ file, status, headers string }
	key := func(u *url.URL) string { return u.Path + "?" + u.Query().Get("marker") }
	chosen = append(chosen, "heat/resources-depth5.json", "nova/servers-detail-page1.json")
	recordings := map[string]recording{}
	for _, line := range strings.Split(strings.TrimSpace(read(t, bed.Data(t, "openstack", "INDEX.tsv"))), "\n")[1:] {
		cells := strings.Split(line, "\t")
		address, err := url.Parse(strings.Fields(cells[1])[1])
		must(t, err)
		if _, taken := recordings[key(address)]; !taken || slices.Contains(chosen, cells[0]) {
			recordings[key(address)] = recording{cells[0], cells[3], cells[4]}
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		found, ok := recordings[key(r.URL)]
		switch {
		case ok:
		case strings.HasSuffix(r.URL.Path, "/metadata"): // only some servers' metadata was recorded
			found = recording{"heat/metadata-empty.json", "200", ""}
		case strings.HasPrefix(r.URL.Path, "/v2.1/servers/"):
			found = recording{"nova/server-deleted-404.json", "404", ""}
		default:
			t.Errorf("no recording for %s", r.URL)
			return
		}
		local := func(text string) string { return recordedHost.ReplaceAllString(text, "http://"+r.Host) }
		for header := range strings.SplitSeq(found.headers, "; ") {
			if name, value, ok := strings.Cut(header, ": "); ok {
				w.Header().Set(name, local(value))
			}
		}
		status, _ := strconv.Atoi(found.status)
		w.WriteHeader(status)
		_, _ = w.Write([]byte(local(read(t, bed.Data(t, "openstack", found.file)))))
	}))
	t.Cleanup(server.Close)
	setenv(t, "OS_AUTH_URL="+server.URL+"/v2.0", "OS_USERNAME=demo", "OS_PASSWORD=PLACEHOLDER", "OS_TENANT_NAME=demo")
}

func TestRecordedOvercloud(t *testing.T) {
	replay(t)
	list := run(t, "--source", "heat", "overcloud", "--group-regex", "controller|workers|Compute").listing()
	for group, want := range (table{
		"stack_overcloud": "192.0.2.10 192.0.2.12 192.0.2.13 192.0.2.14 192.0.2.15 203.0.113.11",
		"controller":      "203.0.113.11", "overcloud-controller0": "203.0.113.11", "a081e717-a417-4162-a837-ae533ca1ada9": "203.0.113.11",
		"workers": "192.0.2.12 192.0.2.13", "Compute": "192.0.2.14 192.0.2.15", "compute": "192.0.2.14 192.0.2.15",
	}) {
		equal(t, group, list.groups[group], want)
	}
	equal(t, "the controller's metadata", list.column("heat_metadata")["203.0.113.11"], "map[ntp:map[enabled:true servers:[192.0.2.1]] role:controller workers:2]")
	equal(t, "nested metadata", list.column("heat_metadata")["192.0.2.15"], "map[nova:map[workers:4] role:compute]")
	equal(t, "the image", list.column("instance_image_id")["192.0.2.10"], "70a599e0-31e7-49b7-b260-868f441e862b")
}

func TestRecordedStacks(t *testing.T) {
	replay(t)
	run(t, "--source", "heat").fails(`"building" is CREATE_IN_PROGRESS`, `"failed" is CREATE_FAILED`, "No valid host was found")
	run(t, "--source", "heat", "nope", "removed").fails(`stack "nope" is not found`, `stack "removed" is not found`)
	run(t, "--source", "heat", "4afe604f-0006-4b44-8fc8-7f70935609aa").fails(`stack "removed" is DELETE_COMPLETE`)
	run(t, file(t, "source: heat\nallow_incomplete: true\nhostnames: name")).fails(`would both be the host "twin"`)

	list := run(t, file(t, "source: heat\nallow_incomplete: true")).listing()
	equal(t, "addresses", list.groups["stack_addresses"], "192.0.2.17 192.0.2.18 192.0.2.21 198.51.100.120 2001:db8::16 203.0.113.22")
	equal(t, "failed", list.groups["stack_failed"], "192.0.2.23")
	equal(t, "hosts", len(list.vars), 6+6+1)
	equal(t, "booted from a volume", list.vars["192.0.2.21"]["instance_image_id"], "")
}

func TestRecordedLogins(t *testing.T) {
	for recording, want := range (table{
		"401-wrong-password.json": `refused user "demo" (domain id "default") for project "demo" (domain id "default"): The request you have made requires authentication`,
		"token-unscoped.json":     "has no default project",
	}) {
		replay(t, "keystone/"+recording)
		run(t, "--source", "heat").fails(want)
	}
	replay(t)
	setenv(t, "OS_REGION_NAME=RegionTwo")
	run(t, "--source", "heat").fails("these do: RegionOne")
}
