package inventory_test

import (
	"strconv"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

func private(name, stage string, networks ...sim.Attachment) sim.Server {
	return sim.Server{Name: name, Labels: table{"stage": stage}, IPv4: sim.None, IPv6: sim.None, Networks: networks, Status: "off"}
}

// withBastions has the jump host of stage dev in the network admin, and one for all stages in main.
func withBastions(t *testing.T) *simtest.Cloud {
	t.Helper()
	dev := table{"stage": "dev"}
	return simtest.Start(t, sim.Options{},
		sim.Network{Name: "main", IPRange: "10.0.0.0/16", Labels: dev}, sim.Network{Name: "admin", IPRange: "10.1.0.0/16"},
		sim.Server{Name: "jump", Labels: dev, IPv4: "203.0.113.1", IPv6: "2001:db8:1::/64", Networks: []sim.Attachment{in("admin", "10.1.0.2")}},
		sim.Server{Name: "shared", IPv4: sim.None, IPv6: "2001:db8:2::/64", Networks: []sim.Attachment{in("main", "10.0.0.9")}},
		sim.Server{Name: "web", Labels: dev, IPv4: "203.0.113.3", Networks: []sim.Attachment{in("main", "10.0.0.3"), in("admin", "10.1.0.3")}},
		private("db", "dev", in("main", "10.0.0.4"), in("admin", "10.1.0.4")), private("dark", "dev"),
		private("far", "prod", in("main", "10.0.0.5")),
	)
}

func TestBastion(t *testing.T) {
	t.Parallel()
	cloud := withBastions(t)
	floating := floatingIP(t, cloud, "jump", "ipv4").IP.String()
	plain := run(t, configFor(t, cloud, "stage: dev")).listing()
	for bastion, want := range map[string][2]string{
		"jump":                       {"10.1.0.4", "203.0.113.1"},
		"ops@jump:2222":              {"10.1.0.4", "ops@203.0.113.1:2222"},
		"203.0.113.1":                {"10.1.0.4", "203.0.113.1"},
		"10.1.0.2":                   {"10.1.0.4", "10.1.0.2"},
		floating:                     {"10.1.0.4", floating},
		"2001:DB8:1:0::1":            {"10.1.0.4", "[2001:db8:1::1]"},
		"[2001:db8:1::1]":            {"10.1.0.4", "[2001:db8:1::1]"},
		"shared":                     {"10.0.0.4", "[2001:db8:2::1]"},
		"first.last@[2001:db8::7]:2": {"10.0.0.4", "first.last@[2001:db8::7]:2"},
		"gate.example.com":           {"10.0.0.4", "gate.example.com"},
	} {
		got := run(t, configFor(t, cloud, "stage: dev\nbastion: "+strconv.Quote(bastion))).listing()
		equal(t, bastion, []any{got.vars["db"]["ansible_host"], got.vars["db"]["ansible_ssh_common_args"], got.vars["db"]["stage_private_server_ip"]},
			[]any{want[0], "-o ProxyJump=" + want[1], "10.0.0.4"})
		for _, host := range []string{"jump", "web", "dark"} {
			equal(t, bastion+": "+host, got.vars[host], plain.vars[host])
		}
	}
	bed.Golden(t, "testdata/bastion.txt", run(t, configFor(t, cloud, "stage: dev\nbastion: root@jump"), "--table").ok())
	equal(t, "a host costs no request", requested(t, cloud, "stage: dev\nbastion: jump"), requested(t, cloud, "stage: dev"))
}

func TestWhichServersGoThroughTheBastion(t *testing.T) {
	t.Parallel()
	cloud := withBastions(t)
	cloud.Add(sim.Server{Name: "six", Labels: table{"stage": "dev"}, IPv4: sim.None, Networks: []sim.Attachment{in("admin", "10.1.0.6")}})
	const v4, v6 = "-o ProxyJump=203.0.113.1", "-o ProxyJump=[2001:db8:1::1]"
	for keys, want := range map[string]table{
		"":                           {"db": v4, "six": v4},
		"connect_with: public_ipv4":  {"db": v4, "six": v4},
		"connect_with: public_ipv6":  {"db": v6},
		"connect_with: hostname":     {"db": "-o ProxyJump=jump"},
		"connect_with: private_ipv4": {"db": v4, "six": v4, "web": v4},
	} {
		got := run(t, configFor(t, cloud, "stage: dev\nbastion: jump\n"+keys)).listing()
		equal(t, keys, got.column("ansible_ssh_common_args"), want)
		equal(t, keys, got.column("ansible_host")["db"], "10.1.0.4")
	}
}

func TestBastionErrors(t *testing.T) {
	t.Parallel()
	cloud := withBastions(t)
	for keys, want := range (table{
		"stage: dev\nbastion: jumb":                `the bastion "jumb" is no server of the project, no address and no domain name; did you mean jump?`,
		"stage: dev\nbastion: db":                  `the bastion "db" has no public address`,
		"stage: dev\nbastion: jump\nnetwork: main": `the bastion "jump" is not in the network main`,
		"stage: prod\nbastion: jump":               `the bastion "jump" shares no network with server "far", which is in main`,
		"bastion: ''":                              ":1: bastion is empty",
		"bastion: jump:0":                          ":1: bastion's port must be a number from 1 to 65535",
		"bastion: -oProxyCommand=a@jump":           ":1: bastion's user may have only",
		"bastion: ops:hunter2@jump":                ":1: bastion's user may have only",
	}) {
		out := run(t, configFor(t, cloud, keys))
		out.fails(want)
		bed.Omits(t, out.Stderr, "hunter2")
	}
	for _, text := range []string{"-F.a", "a.b -v", "a.b,c.d", "a.b;id", "$(id).b", "a.b\nc", "%h.b", "{{ a }}.b", "a@b@c.d", "ops@", "fe80::1%eth0", "203.0.113.256", "'a.b'"} {
		run(t, configFor(t, cloud, "bastion: "+strconv.Quote(text))).fails(":1: bastion must be one server's name, domain name or address")
	}
	equal(t, "before a playbook has created it", run(t, configFor(t, cloud, "stage: new\nbastion: new-jump\nallow_empty: true"), "--table").ok(), "no hosts\n")
}
