package inventory_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

func labels(stage, service string) table { return table{"stage": stage, "service": service} }

func in(network, ip string) sim.Attachment { return sim.Attachment{Network: network, IP: ip} }

// stage starts a project with a server of every shape.
func stage(t *testing.T) *simtest.Cloud {
	t.Helper()
	return simtest.Start(t, sim.Options{},
		sim.Network{Name: "dev", IPRange: "10.0.0.0/16", Labels: table{"stage": "dev"}},
		sim.Network{Name: "storage", IPRange: "10.1.0.0/16"},
		sim.Image{Description: "golden 2026", OSFlavor: "ubuntu"},
		sim.Server{
			Name: "node-1", ID: 1<<53 + 1, Labels: labels("dev", "kube_node"), Type: "cax11", Location: "nbg1", Image: "ubuntu-24.04",
			IPv4: sim.None, IPv6: sim.None, Networks: []sim.Attachment{in("storage", "10.1.0.3")},
		},
		sim.Server{
			Name: "control-1", Labels: labels("dev", "kube_control_plane"), IPv4: "203.0.113.1", IPv6: "2001:db8:1::/64",
			Networks: []sim.Attachment{in("storage", "10.1.0.2"), in("dev", "10.0.0.2")},
		},
		sim.Server{
			Name: "db-1", Labels: table{"stage": "dev", "service": "post-gres", "role": "db"}, Status: "off", Image: "golden 2026",
			IPv4: sim.None, IPv6: "2001:db8:3::/64",
		},
		sim.Server{Name: "dark", Labels: labels("dev", ""), Image: sim.None, IPv4: sim.None, IPv6: sim.None, Status: "off"},
		sim.Server{Name: "pet", Labels: table{"stage": "dev", "manual": ""}},
		sim.Server{Name: "pet-2", Labels: table{"stage": "dev", "manual": "false"}},
		sim.Server{Name: "web-1", Labels: labels("prod", "web"), IPv4: "203.0.113.7"},
		sim.Server{Name: "bare"},
		sim.LoadBalancer{Name: "dev-ingress", IPv4: "203.0.113.100", Networks: []sim.Attachment{in("storage", "10.1.0.100"), in("dev", "10.0.0.100")}},
		sim.LoadBalancer{Name: "dev-api-server", IPv4: "203.0.113.101", Networks: []sim.Attachment{in("dev", "10.0.0.101")}},
		sim.LoadBalancer{Name: "dev-mail", IPv4: "203.0.113.102"},
		sim.LoadBalancer{Name: "dev-inner", PrivateOnly: true, Networks: []sim.Attachment{in("dev", "10.0.0.103")}},
		sim.LoadBalancer{Name: "develop-ingress", IPv4: "203.0.113.104"},
	)
}

func TestStage(t *testing.T) {
	t.Parallel()
	config := configFor(t, stage(t), "stage: dev")
	list := run(t, config, "--list")
	bed.Golden(t, "testdata/stage.json", list.ok())
	bed.Golden(t, "testdata/stage.txt", run(t, config, "--table").ok())
	equal(t, "groups", list.listing().groups, table{
		"hcloud": "control-1 dark db-1 node-1", "stage_dev": "control-1 dark db-1 node-1", "post-gres": "db-1",
		"kube_control_plane": "control-1", "kube_node": "node-1", "etcd": "control-1", "k8s_cluster": "control-1 node-1",
	})
	equal(t, "public", list.listing().column("stage_server_ip"), table{"control-1": "203.0.113.1", "dark": "-", "db-1": "-", "node-1": "-"})
	equal(t, "id", list.listing().vars["node-1"]["stage_server_id"], any(json.Number("9007199254740993")))

	var vars map[string]any
	decoder := json.NewDecoder(strings.NewReader(run(t, config, "--host", "db-1").ok()))
	decoder.UseNumber()
	if err := decoder.Decode(&vars); err != nil {
		t.Fatal(err)
	}
	equal(t, "--host", vars, list.listing().vars["db-1"])
	equal(t, "--host of a stranger", run(t, config, "--host", "pet").ok(), "{}\n")
}

func TestWhichServers(t *testing.T) {
	t.Parallel()
	cloud := stage(t)
	network, _, err := cloud.Client.Network.GetByName(t.Context(), "storage")
	if err != nil {
		t.Fatal(err)
	}
	for keys, want := range (table{
		"":                                      "bare control-1 dark db-1 node-1 web-1",
		"stage: prod":                           "web-1",
		"stage: prod\nlabel_selector: role":     "db-1",
		"locations: [nbg1, hel1]":               "node-1",
		"types: cax11":                          "node-1",
		"images: [ubuntu-24.04]":                "node-1",
		"images: [ubuntu]":                      "db-1 node-1",
		"images: [golden 2026]":                 "db-1",
		"status: [off, starting]":               "dark db-1",
		"network: dev":                          "control-1",
		"network: " + fmt.Sprint(network.ID):    "control-1 node-1",
		"network: storage\nlocations: [fsn1]":   "control-1",
		"label_selector: 'stage in (qa, prod)'": "web-1",
	}) {
		equal(t, keys, run(t, configFor(t, cloud, keys)).listing().groups["hcloud"], want)
	}
	run(t, configFor(t, cloud, "stage: dev,role")).fails(`the stage "dev,role" is no label value`)
	run(t, configFor(t, cloud, "network: storge")).fails(`no network "storge"; did you mean storage?`)
	run(t, configFor(t, cloud, "label_selector: 'stage in ('")).fails(`label selector "stage in (" is refused`)
}

func TestEnvironmentIsEnoughAndTheFileBeatsIt(t *testing.T) {
	cloud := stage(t)
	setenv(t, "HCLOUD_ENDPOINT="+cloud.URL, "HETZNER_CLOUD_TOKEN="+cloud.Token+"\n", "HETZNER_STAGE=prod", "HETZNER_STAGE_KUBE=develop")
	equal(t, "from the environment", run(t, "--list").listing().column("stage_public_ingress_loadbalancer_ip"), table{"web-1": "203.0.113.104"})

	setenv(t, "HSTAGE_INVENTORY_CONFIG="+file(t, "stage: dev\nstatus: [running]"))
	equal(t, "from the variable's file", run(t, "--list").listing().groups["hcloud"], "control-1 node-1")

	setenv(t, "HETZNER_LABEL_SELECTOR=role=db")
	equal(t, "from the argument's file", run(t, file(t, "stage: dev"), "--list").listing().groups["hcloud"], "db-1")
}

func TestGroups(t *testing.T) {
	t.Parallel()
	cloud := stage(t)
	cloud.Add(sim.Server{Name: "odd-1", Labels: labels("odd", "all")}, sim.Server{Name: "odd-2", Labels: labels("odd", "ungrouped")})
	for keys, want := range map[string]table{
		"stage: none\nallow_empty: true": {"hcloud": "", "etcd": "", "k8s_cluster": ""},
		"stage: odd":                     {"hcloud": "odd-1 odd-2", "stage_odd": "odd-1 odd-2", "etcd": "", "k8s_cluster": ""},
		"label_selector: '!stage'\ngroup: all\nservice_groups: {}": {"ungrouped": "bare"},
		"stage: prod\ngroup: shop\nservice_groups: {front: [web, cdn], back: db}": {
			"shop": "web-1", "stage_prod": "web-1", "web": "web-1", "front": "web-1", "back": "",
		},
		"stage: dev\nstatus: off\nservice_groups: {}\ngroup_by: [location, server_type, architecture, status, image, 'label:role', 'label:service']": {
			"hcloud": "dark db-1", "stage_dev": "dark db-1", "post-gres": "db-1",
			"location_fsn1": "dark db-1", "server_type_cx23": "dark db-1", "architecture_x86": "dark db-1", "status_off": "dark db-1",
			"image_golden_2026": "db-1", "label_role_db": "db-1", "label_service_post_gres": "db-1",
		},
	} {
		equal(t, keys, run(t, configFor(t, cloud, keys)).listing().groups, want)
	}
}

func TestConnectWith(t *testing.T) {
	t.Parallel()
	cloud := stage(t)
	pointer := cloud.Server("control-1").PublicNet.IPv4.DNSPtr
	for keys, want := range map[string]table{
		"":                           {"control-1": "203.0.113.1", "node-1": "10.1.0.3", "db-1": "2001:db8:3::1"},
		"connect_with: public_ipv4":  {"control-1": "203.0.113.1"},
		"connect_with: private_ipv4": {"control-1": "10.0.0.2", "node-1": "10.1.0.3"},
		"connect_with: [public_ipv6, private_ipv4]": {"control-1": "2001:db8:1::1", "node-1": "10.1.0.3", "db-1": "2001:db8:3::1"},
		"connect_with: [ipv4_dns_ptr, hostname]":    {"control-1": pointer, "node-1": "node-1", "db-1": "db-1", "dark": "dark"},
	} {
		list := run(t, configFor(t, cloud, "stage: dev\n"+keys)).listing()
		equal(t, keys, list.column("ansible_host"), want)
		equal(t, keys+": hosts with the old variable", len(list.column("ansible_ssh_host")), len(want))
	}
	list := run(t, configFor(t, cloud, "stage: prod\nansible_ssh_host: no")).listing()
	equal(t, "the old variable", list.column("ansible_ssh_host"), table{})
	equal(t, "the new variable", list.column("ansible_host"), table{"web-1": "203.0.113.7"})
}

func TestPrefixAndSuffixLeaveTheStageVariablesAlone(t *testing.T) {
	t.Parallel()
	vars := run(t, configFor(t, stage(t), "stage: prod\nhostvars_prefix: ''\nhostvars_suffix: _hz")).listing().vars["web-1"]
	equal(t, "values", []any{vars["ipv4_hz"], vars["stage_server_ip"], vars["ansible_host"], vars["hcloud_ipv4"]},
		[]any{"203.0.113.7", "203.0.113.7", "203.0.113.7", nil})
}

func TestWhichPrivateAddress(t *testing.T) {
	t.Parallel()
	dev := table{"stage": "dev"}
	cloud := simtest.Start(t, sim.Options{},
		sim.Network{Name: "a", IPRange: "10.1.0.0/16", Labels: dev}, sim.Network{Name: "b", IPRange: "10.2.0.0/16", Labels: dev},
		sim.Network{Name: "c", IPRange: "10.3.0.0/16"}, sim.Network{Name: "d", IPRange: "10.4.0.0/16"},
		sim.Server{Name: "abc", Labels: dev, Networks: []sim.Attachment{in("a", "10.1.0.2"), in("b", "10.2.0.2"), in("c", "10.3.0.2")}},
		sim.Server{Name: "dc", Labels: dev, Networks: []sim.Attachment{in("d", "10.4.0.3"), in("c", "10.3.0.3")}},
		sim.Server{Name: "none", Labels: dev},
	)
	for keys, want := range map[string]table{
		"stage: dev":             {"abc": "10.2.0.2", "dc": "-", "none": "-"},
		"stage: dev\nnetwork: c": {"abc": "10.3.0.2", "dc": "10.3.0.3"},
		"":                       {"abc": "10.3.0.2", "dc": "10.3.0.3", "none": "-"},
	} {
		equal(t, keys, run(t, configFor(t, cloud, keys)).listing().column("stage_private_server_ip"), want)
	}
}

func TestLoadBalancers(t *testing.T) {
	t.Parallel()
	cloud := stage(t)
	balancers := func(keys string) table {
		found := table{}
		for name, value := range run(t, configFor(t, cloud, keys)).listing().vars["control-1"] {
			if role, ok := strings.CutSuffix(strings.TrimPrefix(name, "stage_"), "_loadbalancer_ip"); ok {
				found[role] = fmt.Sprint(value)
			}
		}
		return found
	}
	equal(t, "each has its own addresses", balancers("stage: dev"), table{
		"public_ingress": "203.0.113.100", "private_ingress": "10.0.0.100", "public_api_server": "203.0.113.101", "private_api_server": "10.0.0.101",
		"public_mail": "203.0.113.102", "private_mail": "-", "public_inner": "-", "private_inner": "10.0.0.103",
	})
	equal(t, "network picks the address", balancers("stage: dev\nnetwork: storage")["private_ingress"], "10.1.0.100")
	equal(t, "the prefix is no pattern", balancers("stage: dev\nstage_kube: d.v"), table{"public_ingress": "-", "private_ingress": "-"})

	cloud.Add(sim.LoadBalancer{Name: "dev-api.server"})
	run(t, configFor(t, cloud, "stage: dev")).fails(`"dev-api-server" and "dev-api.server" would both set stage_public_api_server_loadbalancer_ip`)
}

func fleet(count, networks int) []sim.Resource {
	var resources []sim.Resource
	for i := range networks {
		resources = append(resources, sim.Network{Name: "net-" + strconv.Itoa(i)})
	}
	for i := range count {
		resources = append(resources, sim.Server{
			Name: fmt.Sprintf("s%04d", i), Labels: labels("dev", "web"), Networks: []sim.Attachment{{Network: "net-" + strconv.Itoa(i%networks)}},
		})
	}
	return resources
}

// barrier returns a function that blocks until n calls are in it at once, so a client that asks in turn fails.
func barrier(t *testing.T, n int) func() {
	t.Helper()
	var mu sync.Mutex
	full := make(chan struct{})
	return func() {
		mu.Lock()
		if n--; n == 0 {
			close(full)
		}
		mu.Unlock()
		select {
		case <-full:
		case <-time.After(time.Minute):
			t.Error("requests that should overlap came one by one")
		}
	}
}

func TestFewRequestsAndAllAtOnce(t *testing.T) {
	t.Parallel()
	cloud := simtest.Start(t, sim.Options{}, fleet(200, 10)...)
	other := cloud.NewProject(strings.Repeat("o", 64), sim.Server{Name: "other", Labels: labels("dev", "")})
	firstPages, laterPages := barrier(t, 2*4), barrier(t, 3)
	cloud.Before(func(r sim.Request) {
		if r.Query.Get("page") == "1" {
			firstPages()
		} else {
			laterPages()
		}
	})
	config := configFor(t, cloud, "stage: dev\ntimeout: 300\nsources: [{}, {api_token: "+other.Token+"}]")
	equal(t, "hosts", len(run(t, config).listing().vars), 201)
	equal(t, "requests: four kinds a project, three more pages and one check", len(cloud.Requests()), 2*4+3+1)
}

func TestVolumesAndFloatingIPsAreReadOnlyIfAHostHasOne(t *testing.T) {
	t.Parallel()
	cloud := simtest.Start(t, sim.Options{}, sim.Volume{Name: "spare"})
	data, logs := cloud.Add(sim.Volume{Name: "data", Size: 50}), cloud.Add(sim.Volume{Name: "logs"})
	cloud.Add(sim.Server{Name: "db", Labels: labels("dev", "db"), Volumes: []string{"logs", "data"}},
		sim.Server{Name: "mail", Labels: labels("dev", "mail"), Type: "cax11"}, sim.Server{Name: "web", Labels: labels("dev", "web"), Location: "nbg1"})
	v4, v6 := floatingIP(t, cloud, "mail", "ipv4"), floatingIP(t, cloud, "mail", "ipv6")

	list := run(t, configFor(t, cloud, "stage: dev")).listing()
	equal(t, "volumes", list.column("hcloud_volumes"), table{"mail": "[]", "web": "[]", "db": fmt.Sprintf(
		"[map[id:%d linux_device:/dev/disk/by-id/scsi-0HC_Volume_%[1]d name:data size:50] "+
			"map[id:%d linux_device:/dev/disk/by-id/scsi-0HC_Volume_%[2]d name:logs size:10]]", data, logs)})
	equal(t, "floating IPs", list.column("hcloud_floating_ips"), table{"db": "[]", "web": "[]", "mail": fmt.Sprintf(
		"[map[id:%d ip:%s name:ipv4 type:ipv4] map[id:%d ip:%s/64 name:ipv6 type:ipv6]]", v4.ID, v4.IP, v6.ID, v6.IP)})

	for keys, want := range (table{
		"":                            "/floating_ips /load_balancers /networks /networks /servers /volumes",
		"label_selector: service=db":  "/load_balancers /networks /networks /servers /volumes",
		"types: cax11":                "/floating_ips /load_balancers /networks /networks /servers",
		"label_selector: service=web": "/load_balancers /networks /networks /servers",
		"locations: nbg1":             "/load_balancers /networks /networks /servers",
	}) {
		equal(t, keys, requested(t, cloud, "stage: dev\n"+keys), want)
	}
	cloud.Inject(sim.Fault{Kind: sim.APIError, Status: 403, Path: "/volumes"})
	run(t, configFor(t, cloud, "stage: dev")).fails("listing the volumes")
}

func floatingIP(t *testing.T, cloud *simtest.Cloud, server string, kind hcloud.FloatingIPType) *hcloud.FloatingIP {
	t.Helper()
	made, _, err := cloud.Client.FloatingIP.Create(t.Context(), hcloud.FloatingIPCreateOpts{Name: new(string(kind)), Type: kind, Server: cloud.Server(server)})
	must(t, err)
	return made.FloatingIP
}

// requested returns the sorted paths that a run with these keys asks for.
func requested(t *testing.T, cloud *simtest.Cloud, keys string) string {
	t.Helper()
	cloud.ClearRequests()
	run(t, configFor(t, cloud, keys)).ok()
	var paths []string
	for _, r := range cloud.Requests() {
		paths = append(paths, r.Path)
	}
	slices.Sort(paths)
	return strings.Join(paths, " ")
}

func TestChangesDuringPagingHideAndDoubleNobody(t *testing.T) {
	t.Parallel()
	for _, doomed := range []string{"", "s0000", "s0060", "s0119"} {
		cloud := simtest.Start(t, sim.Options{}, fleet(120, 2)...)
		var once sync.Once
		cloud.After(func(r sim.Request) {
			if r.Path != "/servers" {
				return
			}
			once.Do(func() {
				if doomed == "" {
					cloud.Add(sim.Server{Name: "late"})
				} else if _, _, err := cloud.Client.Server.DeleteWithResult(t.Context(), cloud.Server(doomed)); err != nil {
					t.Error(err)
				}
			})
		})
		listed := run(t, configFor(t, cloud, "")).listing().groups["hcloud"]
		for i := range 120 {
			if name := fmt.Sprintf("s%04d", i); name != doomed && strings.Count(listed, name) != 1 {
				t.Errorf("with %q deleted, %s is listed %d times", doomed, name, strings.Count(listed, name))
			}
		}
	}
}

func TestSeveralProjects(t *testing.T) {
	cloud := simtest.Start(t, sim.Options{}, sim.Server{Name: "a", Labels: labels("dev", "web")}, sim.Server{Name: "twin", ID: 71})
	second := cloud.NewProject(strings.Repeat("b", 64), sim.Server{Name: "b", Labels: labels("dev", "web")}, sim.Server{Name: "twin", ID: 72})
	third := cloud.NewProject(strings.Repeat("c", 64), sim.Server{Name: "c", Labels: labels("prod", "web")})
	fourth := cloud.NewProject(strings.Repeat("d", 64), sim.Server{Name: "d", Labels: labels("dev", "web")})
	dir := t.TempDir()
	bed.WriteFile(t, dir, "mes clés/third", "\ufeff"+third.Token+"\r\n")
	setenv(t, "SECOND="+second.Token, "HCLOUD_CONFIG="+bed.WriteFile(t, dir, "cli.toml", "[[contexts]]\nname = 'fourth'\ntoken = '"+fourth.Token+"'\n"))
	head := "api_endpoint: " + cloud.URL + "\ntoken: " + cloud.Token + "\nsources:\n- name: first\n- api_token_env: SECOND\n"

	config := bed.WriteFile(t, dir, "all.hstage", head+"- {api_token_file: mes clés/third, stage: prod}\n- hcloud_context: fourth\nstage: dev\n")
	equal(t, "merged", run(t, config).listing().groups["web"], "a b c d")

	config = file(t, head)
	run(t, config).fails(`server "twin" (id 71, source "first" at ` + config + `:4) and server "twin" (id 72, sources[1] at ` + config + `:5) would both be the host "twin"`)
	run(t, file(t, head+"- api_token_env: UNSET\n")).fails("sources[2] at ", "api_token_env names UNSET, which is not set")
	run(t, file(t, head+"- api_token: "+strings.Repeat("x", 64)+"\nstage: dev")).fails("sources[2] at ", "unauthorized")
}

func TestVerboseSaysWhyAServerIsMissing(t *testing.T) {
	t.Parallel()
	config := configFor(t, stage(t), "stage: dev\nlocations: [fsn1]")
	out := run(t, config, "--verbose")
	equal(t, "stdout", out.Stdout, run(t, config).ok())
	for _, line := range []string{"left out pet: it has the label manual", "left out node-1: its location is not among locations", "dark has no address"} {
		if !strings.Contains(out.Stderr, line) {
			t.Errorf("no %q in:\n%s", line, out.Stderr)
		}
	}
}
