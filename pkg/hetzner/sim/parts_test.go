package sim_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hstage/hstage/pkg/hetzner/sim"
)

func TestRoutesAndSubnetsKeepApart(t *testing.T) {
	a := start(t, sim.Options{ServerSubnetsReadAsCloud: true}, sim.Network{Name: "other", Subnets: []string{}},
		sim.Network{Name: "net", Subnets: []string{"10.0.0.0/24"}, Routes: map[string]string{"10.0.8.0/24": "10.0.0.9", "0.0.0.0/0": "10.0.0.9"}})
	const actions, vSwitch = "POST /networks/$net/actions/", `add_subnet {"type": "vswitch", "vswitch_id": 7, "ip_range": "10.0.5.0/24", "network_zone": `
	for _, destination := range []string{"8.8.8.0/24", "10.0.0.0/25", "10.0.8.0/23", "172.31.0.0/16", "0.0.0.0/0", "192.168.0.1/24"} {
		a.refused("invalid_input:destination", actions+`add_route {"gateway": "10.0.0.9", "destination": "`+destination+`"}`)
	}
	a.refused("invalid_input:ip_range", actions+`add_subnet {"type": "cloud", "network_zone": "eu-central", "ip_range": "10.0.8.0/25"}`)
	a.ok(actions + vSwitch + `"eu-central"}`)
	a.refused("invalid_input:gateway", actions+`add_route {"gateway": "10.0.5.9", "destination": "192.168.0.0/24"}`)
	a.refused("invalid_input:network_zone", "POST /networks/$other/actions/"+vSwitch+`"us-east"}`)
	a.refused("vswitch_id_already_used", "POST /networks/$other/actions/"+vSwitch+`"eu-central"}`)
	for i := range 48 {
		a.ok(actions + `add_subnet {"type": "server", "network_zone": "eu-central", "ip_range": "10.0.` + fmt.Sprint(100+i) + `.0/24"}`)
	}
	a.refused("resource_limit_exceeded", actions+`add_subnet {"type": "cloud", "network_zone": "eu-central", "ip_range": "10.0.99.0/24"}`)
	a.ok("GET /networks/$net", "network.subnets.49.type=cloud")
}

func TestFirewallRules(t *testing.T) {
	a := start(t, sim.Options{RulesAreRespelt: true}, sim.Firewall{Name: "wall"})
	const ping = `{"direction": "in", "protocol": "icmp", "source_ips": ["2001:DB8:0::/32", "0.0.0.0/0"]`
	set := func(rules string) string {
		return `POST /firewalls/$wall/actions/set_rules {"rules": [` + rules + `}]}`
	}
	for fields, want := range map[string]string{
		`"protocol": "tcp"`: "port", `"port": "22"`: "port", `"protocol": "udp", "port": "90-80"`: "port", `"protocol": "udp", "port": "70000"`: "port",
		`"direction": "out"`: "rules", `"destination_ips": ["::/0"]`: "rules", `"source_ips": ["10.0.0.1/8"]`: "rules",
		`"source_ips": [` + strings.Repeat(`"::/0", `, 100) + `"::/0"]`: "rules", `"description": "` + strings.Repeat("x", 256) + `"`: "description",
	} {
		a.refused("invalid_input:"+want, set(ping+", "+fields))
	}
	a.refused("resource_limit_exceeded", set(strings.Repeat(ping+"}, ", 50)+ping))
	a.ok(set(ping + "}, " + ping + `, "protocol": "tcp", "port": "any"`))
	a.ok("GET /firewalls/$wall", "firewall.rules.*.port=1-65535,null", "firewall.rules.0.source_ips.*=0.0.0.0/0,2001:db8::/32")
}

func TestALoadBalancerHasPrimaryIPsAndIsDeletedByAnAction(t *testing.T) {
	a := start(t, sim.Options{ActionTime: time.Second}, sim.PrimaryIP{Name: "v4"}, sim.Server{Name: "web", Status: "off", IPv4: sim.None})
	const create = `POST /load_balancers {"load_balancer_type": "lb11", "location": "fsn1", "public_net": {"ipv4": $v4}, "name": `
	a.ok(create+`"lb"}`, "load_balancer.public_net.ipv4.id=$v4")
	a.pass(time.Second)
	a.ok("GET /primary_ips", "primary_ips.*.assignee_type=load_balancer,server,load_balancer")
	a.refused("primary_ip_assigned", create+`"second"}`)
	a.refused("primary_ip_already_assigned", assign("v4", "web"))
	a.refused("must_be_unassigned", "DELETE /primary_ips/$v4")
	if got := a.ok("DELETE /load_balancers/$lb", "action.status=running"); got.status != 201 {
		t.Errorf("the DELETE answers %d", got.status)
	}
	a.ok("GET /load_balancers/$lb")
	a.pass(time.Second)
	a.ok("GET /primary_ips", "primary_ips.*.assignee_type=unassigned,server")
}

func TestServicesAndIPTargets(t *testing.T) {
	a := start(t, sim.Options{DedicatedIPs: []string{"203.0.113.1"}, ServiceUpdateReplaces: true}, sim.Network{Name: "net", Subnets: []string{"10.0.0.0/24"}},
		sim.Network{Name: "other", IPRange: "172.16.0.0/16"}, sim.LoadBalancer{Name: "lb", Networks: in("net"), IPv4: "198.18.9.9"})
	const actions = "POST /load_balancers/$lb/actions/"
	byIP := func(verb, ip string) string {
		return actions + verb + `_target {"type": "ip", "ip": {"ip": "` + ip + `"}}`
	}
	a.refused("load_balancer_already_attached", actions+`attach_to_network {"network": $other}`)
	a.refused("cloud_resource_ip_not_allowed", byIP("add", "198.18.9.9"))
	a.refused("network_has_no_vswitch_subnet", byIP("add", "10.0.5.2"))
	a.ok(`POST /networks/$net/actions/add_subnet {"type": "vswitch", "vswitch_id": 7, "ip_range": "10.0.5.0/24", "network_zone": "eu-central"}`)
	a.refused("ip_not_in_vswitch_subnet", byIP("add", "10.0.0.9"))
	a.ok(byIP("add", "10.0.5.2"))
	a.ok(byIP("add", "203.0.113.1"))
	a.refused("load_balancer_target_not_found", byIP("remove", "203.0.113.2"))

	a.refused("invalid_input:http", actions+`add_service {"protocol": "http", "http": {"redirect_http": true}}`)
	a.refused("invalid_input:http.cookie_lifetime", actions+`add_service {"protocol": "http", "http": {"cookie_lifetime": 5}}`)
	a.refused("invalid_input:health_check.http", actions+`add_service {"protocol": "http", "health_check": {"http": {"path": "/a b"}}}`)
	a.refused("not_found", actions+`add_service {"protocol": "https", "http": {"certificates": [5]}}`)
	a.ok(actions + `add_service {"protocol": "https", "http": {"redirect_http": true}, "health_check": {"retries": 5}}`)
	a.refused("source_port_already_used", actions+`add_service {"protocol": "http"}`)
	a.ok(actions + `update_service {"listen_port": 443, "http": {"sticky_sessions": true}}`)
	a.ok(actions + `add_service {"protocol": "http"}`)
	a.refused("source_port_already_used", actions+`update_service {"listen_port": 443, "http": {"redirect_http": true}}`)
	a.ok("GET /load_balancers/$lb", "load_balancer.targets.*.ip.ip=10.0.5.2,203.0.113.1", "load_balancer.services.*.health_check.retries=5,3")
}

func TestAddressAndVolumeRules(t *testing.T) {
	a := start(t, sim.Options{FloatingIPNeedsUnassign: true}, sim.Server{Name: "web"}, sim.Server{Name: "db"}, sim.PrimaryIP{Name: "v4", AutoDelete: true})
	a.ok(`POST /floating_ips {"name": "float", "type": "ipv4", "server": $web}`)
	a.ok("GET /floating_ips/$float", "floating_ip.server=$web")
	a.refused("floating_ip_assigned", `POST /floating_ips/$float/actions/assign {"server": $db}`)
	a.refused("must_be_unassigned", "DELETE /floating_ips/$float")
	a.refused("invalid_input:delete", `POST /primary_ips/$v4/actions/change_protection {"delete": true}`)
	a.refused("invalid_input:name", `POST /volumes {"name": "my data", "size": 10, "location": "fsn1"}`)
	a.refused("invalid_input:automount", `POST /volumes {"name": "data", "size": 10, "server": $web, "automount": true}`)
}
