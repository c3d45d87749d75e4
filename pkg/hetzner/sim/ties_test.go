package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hstage/hstage/pkg/hetzner/sim"
)

func TestAttachingToNetworks(t *testing.T) {
	a := start(t, sim.Options{},
		sim.Network{Name: "net", Subnets: []string{"10.0.0.0/24", "10.0.1.0/24"}}, sim.Network{Name: "twin"},
		sim.Network{Name: "empty", IPRange: "10.1.0.0/16", Subnets: []string{}}, sim.Network{Name: "far", IPRange: "10.2.0.0/16", Zone: "us-east"},
		sim.Network{Name: "tiny", IPRange: "172.31.0.0/16", Subnets: []string{"172.31.1.0/30"}},
		sim.Server{Name: "db", Networks: []sim.Attachment{{Network: "net", AliasIPs: []string{"10.0.0.2"}}, {Network: "tiny"}}}, sim.Server{Name: "web"})
	a.ok("GET /servers/$db", "server.private_net.*.ip=10.0.0.3,172.31.1.2")
	for body, want := range map[string]string{
		`$empty`: "no_subnet_available", `$far`: "no_subnet_available", `$tiny`: "no_subnet_available", `7`: "not_found",
		`$net, "ip_range": "10.0.2.0/24"`:                   "no_subnet_available",
		`$net, "ip": "10.0.0.1"`:                            "ip_not_available",
		`$net, "ip": "10.0.0.2"`:                            "ip_not_available",
		`$net, "ip": "10.0.0.255"`:                          "ip_not_available",
		`$tiny, "ip": "172.31.1.1"`:                         "ip_not_available",
		`$net, "alias_ips": ["10.0.0.3"]`:                   "ip_not_available",
		`$net, "ip": "10.0.0.9", "alias_ips": ["10.0.0.9"]`: "ip_not_available",
		`$net, "ip": "10.0.0.9", "ip_range": "10.0.1.0/24"`: "invalid_input:ip",
		`$net, "ip": "10.0.9.9"`:                            "invalid_input:ip",
	} {
		a.refused(want, act("web", "attach_to_network", `{"network": `+body+`}`))
	}
	a.refused("server_not_attached_to_network", act("web", "detach_from_network", `{"network": $net}`))
	a.ok(act("web", "attach_to_network", `{"network": $net, "ip_range": "10.0.1.0/24", "alias_ips": ["10.0.1.7", "10.0.1.8"]}`))
	a.refused("server_already_attached", act("web", "attach_to_network", `{"network": $net}`))
	a.refused("networks_overlap", act("web", "attach_to_network", `{"network": $twin}`))
	a.refused("service_error", `POST /networks/$net/actions/delete_subnet {"ip_range": "10.0.1.0/24"}`)

	a.ok(act("web", "change_alias_ips", `{"network": $net, "alias_ips": ["10.0.1.8", "10.0.1.9"]}`))
	a.refused("ip_not_available", act("db", "change_alias_ips", `{"network": $net, "alias_ips": ["10.0.1.8"]}`))
	a.ok(act("db", "change_alias_ips", `{"network": $net, "alias_ips": ["10.0.1.7"]}`))
	a.ok("GET /servers/$web", "server.private_net.0.ip=10.0.1.1", "server.private_net.0.alias_ips.*=10.0.1.8,10.0.1.9")
	a.ok("DELETE /networks/$net")
	a.ok("GET /servers", "servers.*.private_net.#=1,0")
}

func TestNetworkRefusals(t *testing.T) {
	a := start(t, sim.Options{}, sim.Network{Name: "net", Subnets: []string{"10.0.0.0/24"}})
	for _, ipRange := range []string{"", "8.8.0.0/16", "10.0.0.0/25", "10.0.0.1/16", "fd00::/8"} {
		a.refused("invalid_input:ip_range", `POST /networks {"name": "new", "ip_range": "`+ipRange+`"}`)
	}
	const actions = "POST /networks/$net/actions/"
	a.refused("invalid_input:ip_range", actions+`add_subnet {"type": "cloud", "network_zone": "eu-central", "ip_range": "10.0.0.0/23"}`)
	a.refused("invalid_input:ip_range", actions+`add_subnet {"type": "cloud", "network_zone": "eu-central", "ip_range": "10.1.0.0/24"}`)
	a.refused("invalid_input:network_zone", actions+`add_subnet {"type": "cloud", "network_zone": "us-east"}`)
	a.refused("invalid_input:gateway", actions+`add_route {"destination": "0.0.0.0/0", "gateway": "10.0.0.1"}`)
	a.refused("invalid_input:ip_range", actions+`change_ip_range {"ip_range": "10.0.0.0/20"}`)
}

func TestANetworkTakesAHundredServers(t *testing.T) {
	a := start(t, sim.Options{}, sim.Network{Name: "net"}, sim.Server{Name: "web"})
	for i := range 99 {
		a.add(sim.Server{Name: fmt.Sprint("s", i), Networks: in("net")})
	}
	a.ok(create("last", `"networks": [$net]`))
	a.refused("resource_limit_exceeded", create("more", `"networks": [$net]`))
	a.refused("resource_limit_exceeded", act("web", "attach_to_network", `{"network": $net}`))
}

func apply(firewall, server string) string {
	return fmt.Sprintf(`POST /firewalls/$%s/actions/apply_to_resources {"apply_to": [{"type": "server", "server": {"id": %s}}]}`, firewall, server)
}

func unapply(firewall, server string) string {
	return fmt.Sprintf(`POST /firewalls/$%s/actions/remove_from_resources {"remove_from": [{"type": "server", "server": {"id": %s}}]}`, firewall, server)
}

func TestFirewalls(t *testing.T) {
	a := start(t, sim.Options{SelectorLag: 3 * time.Second}, sim.Firewall{Name: "byrole", Selectors: []string{"role=web"}})
	for i := range 5 {
		a.add(sim.Firewall{Name: fmt.Sprint("f", i)})
	}
	a.add(sim.Server{Name: "web", Labels: map[string]string{"role": "web"}, Firewalls: []string{"f0", "f1", "f2"}}, sim.Server{Name: "private", IPv4: sim.None, IPv6: sim.None})
	a.ok("GET /firewalls/$byrole", "firewall.applied_to.*.type=label_selector", "firewall.applied_to.0.applied_to_resources.*.server.id=$web")
	a.refused("firewall_already_applied", apply("f0", "$web"))
	a.refused("private_net_only_server", apply("f0", "$private"))
	a.refused("firewall_resource_not_found", apply("f0", "7"))
	a.refused("firewall_resource_not_found", `POST /firewalls {"name": "new", "apply_to": [{"type": "server", "server": {"id": 7}}]}`)
	a.refused("firewall_resource_not_found", unapply("f3", "$web"))
	a.refused("firewall_managed_by_label_selector", unapply("byrole", "$web"))
	a.refused("resource_in_use", "DELETE /firewalls/$f0")
	a.refused("invalid_input:port", `POST /firewalls {"name": "new", "rules": [{"direction": "in", "protocol": "icmp", "port": "22"}]}`)
	a.ok(apply("f3", "$web"))
	a.refused("resource_limit_exceeded", apply("f4", "$web"))
	a.refused("resource_limit_exceeded", create("db", `"labels": {"role": "web"}, "firewalls": [{"firewall": $f0}, {"firewall": $f1}, {"firewall": $f2}, {"firewall": $f3}, {"firewall": $f4}]`))
	a.ok(unapply("f0", "$web"))

	a.ok(`PUT /servers/$web {"labels": {}}`)
	a.ok("GET /servers/$web", "server.public_net.firewalls.*.id=$byrole,$f1,$f2,$f3")
	a.pass(3 * time.Second)
	a.ok("GET /servers/$web", "server.public_net.firewalls.*.id=$f1,$f2,$f3")

	a.ok(`PUT /servers/$web {"labels": {"role": "web"}}`)
	a.through(a.Direct(), a.token, a.expand(`PUT /servers/$web {"labels": {}}`))
	a.pass(3 * time.Second)
	a.ok("GET /servers/$web", "server.public_net.firewalls.*.id=$f1,$f2,$f3")
}

func TestOtherKindsWaitForABusyServer(t *testing.T) {
	a := start(t, sim.Options{ActionTime: time.Second}, sim.Firewall{Name: "wall"}, sim.Volume{Name: "data"}, sim.PrimaryIP{Name: "v4"},
		sim.Server{Name: "web", Status: "off", IPv4: sim.None}, sim.Server{Name: "db"})
	a.ok(act("web", "enable_backup"))
	a.refused("locked", apply("wall", "$web"))
	a.refused("locked", `POST /volumes/$data/actions/attach {"server": $web}`)
	a.refused("locked", assign("v4", "web"))
	a.pass(time.Second)
	a.ok(apply("wall", "$web"))
	a.ok(apply("wall", "$db")) // the firewall itself is not locked
	a.refused("locked", act("web", "poweron"))
}

func assign(ip, server string) string {
	return fmt.Sprintf(`POST /primary_ips/$%s/actions/assign {"assignee_type": "server", "assignee_id": $%s}`, ip, server)
}

func TestPrimaryIPs(t *testing.T) {
	a := start(t, sim.Options{}, sim.PrimaryIP{Name: "old"}, sim.PrimaryIP{Name: "free"}, sim.PrimaryIP{Name: "far", Location: "hel1"}, sim.Server{Name: "web", IPv4: "old"})
	const unassign, createV6 = "POST /primary_ips/$old/actions/unassign", `POST /primary_ips {"name": "v6", "type": "ipv6", "assignee_type": "server", "assignee_id": $web}`
	for _, request := range []string{unassign, assign("free", "web"), createV6} {
		a.refused("server_not_stopped", request)
	}
	a.ok(act("web", "shutdown"))
	a.refused("server_has_ipv4", assign("free", "web"))
	a.refused("server_has_ipv6", createV6)
	a.refused("primary_ip_already_assigned", assign("old", "web"))
	a.refused("must_be_unassigned", "DELETE /primary_ips/$old")
	a.refused("uniqueness_error", `POST /primary_ips {"name": "old", "type": "ipv4", "location": "fsn1"}`)
	a.refused("invalid_input:location", `POST /primary_ips {"name": "new", "type": "ipv4"}`)
	a.ok(`POST /load_balancers {"name": "lb", "load_balancer_type": "lb11", "location": "fsn1", "targets": [{"type": "server", "server": {"id": $web}}]}`)
	a.refused("server_is_load_balancer_target", unassign)
	a.ok("DELETE /load_balancers/$lb")
	a.ok(unassign)
	a.ok("GET /servers/$web", "server.public_net.ipv4=null")
	a.ok("GET /primary_ips/$old", "primary_ip.assignee_type=unassigned")
	a.refused("primary_ip_datacenter_mismatch", assign("far", "web"))
	a.ok(`POST /primary_ips {"name": "new", "type": "ipv4", "assignee_type": "server", "assignee_id": $web}`, "primary_ip.auto_delete=false", "action.command=assign_primary_ip")
	a.ok("GET /servers/$web", "server.public_net.ipv4.id=$new")
	a.ok(`PUT /primary_ips/$new {"auto_delete": true}`)
	a.ok("DELETE /servers/$web")
	a.ok("GET /primary_ips", "primary_ips.*.name=old,free,far")
}

func TestPlacementGroups(t *testing.T) {
	a := start(t, sim.Options{}, sim.PlacementGroup{Name: "full"}, sim.PlacementGroup{Name: "spread"}, sim.Server{Name: "web"})
	for i := range 10 {
		a.add(sim.Server{Name: fmt.Sprint("s", i), PlacementGroup: "full"})
	}
	join := func(group string) string {
		return act("web", "add_to_placement_group", `{"placement_group": `+group+`}`)
	}
	a.refused("server_not_stopped", join("$spread"))
	a.ok(act("web", "shutdown"))
	a.refused("service_error", join("$full"))
	a.refused("service_error", create("db", `"placement_group": $full`))
	a.ok(act("s0", "remove_from_placement_group"))
	a.ok(join("$full"))
	a.refused("already_in_placement_group", join("$spread"))
}

func TestVolumeAndKeyRefusals(t *testing.T) {
	a := start(t, sim.Options{}, sim.Volume{Name: "data"}, sim.Volume{Name: "far", Location: "hel1"}, sim.Server{Name: "web", Volumes: []string{"data"}}, sim.SSHKey{Name: "ops"})
	a.refused("volume_already_attached", create("db", `"volumes": [$data]`))
	a.refused("invalid_input:volumes", `POST /volumes/$far/actions/attach {"server": $web}`)
	a.refused("invalid_input:size", `POST /volumes/$far/actions/resize {"size": 10}`)
	a.refused("invalid_input:size", `POST /volumes {"name": "new", "size": 9, "location": "fsn1"}`)
	a.refused("service_error", "DELETE /volumes/$data")
	a.refused("invalid_input:public_key", `POST /ssh_keys {"name": "new", "public_key": "ssh-ed25519 nonsense"}`)
	a.refused("uniqueness_error", `POST /ssh_keys {"name": "new", "public_key": "`+a.ok("GET /ssh_keys/$ops").get("ssh_key.public_key")+`"}`)
}

func TestLoadBalancerRefusals(t *testing.T) {
	a := start(t, sim.Options{}, sim.Network{Name: "net"}, sim.Server{Name: "web"}, sim.Server{Name: "v6", IPv4: sim.None}, sim.LoadBalancer{Name: "lb"})
	const actions = "POST /load_balancers/$lb/actions/"
	const public, private = `add_target {"type": "server", "server": {"id": $web}}`, `add_target {"type": "server", "server": {"id": $v6}, "use_private_ip": true}`
	a.refused("load_balancer_not_attached_to_network", actions+private)
	a.refused("load_balancer_not_attached_to_network", actions+"disable_public_interface")
	a.ok(actions + `attach_to_network {"network": $net}`)
	a.refused("load_balancer_already_attached", actions+`attach_to_network {"network": $net}`)
	a.refused("resolve_cloud_private_targets_error", actions+private)
	a.refused("resolve_cloud_public_targets_error", actions+`add_target {"type": "server", "server": {"id": $v6}}`)
	a.refused("ip_not_owned", actions+`add_target {"type": "ip", "ip": {"ip": "203.0.113.1"}}`)
	a.ok(actions + public)
	a.refused("target_already_defined", actions+public)
	a.refused("targets_without_use_private_ip", actions+"disable_public_interface")
	a.ok(actions + `add_service {"protocol": "http"}`)
	a.refused("source_port_already_used", actions+`add_service {"protocol": "http"}`)
	a.refused("invalid_input:listen_port", actions+`add_service {"protocol": "tcp"}`)
	a.refused("invalid_input:health_check.retries", actions+`update_service {"listen_port": 80, "health_check": {"retries": 9, "http": {"status_codes": ["5??"]}}}`)
	a.ok("DELETE /servers/$web")
	a.ok("GET /load_balancers/$lb", "load_balancer.targets.#=0")
}
