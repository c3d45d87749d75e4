package sim_test

import (
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/hetzner/sim"
)

// The tour is one project's life, for TestEveryRoute.

func tourServers(a *api) {
	key := a.ok("GET /ssh_keys/$ops").get("ssh_key.public_key")
	a.ok("DELETE /ssh_keys/$ops")
	a.ok(`POST /ssh_keys {"name": "key", "public_key": "`+key+`"}`, "ssh_key.public_key="+key)
	a.ok(`POST /placement_groups {"name": "spread", "type": "spread"}`)
	a.ok(create("web", `"ssh_keys": ["key"], "labels": {"role": "web"}`))
	a.ids["snapshot"] = a.ok(act("web", "create_image"), "image.status=creating", "image.name=null").get("image.id")
	a.ok(`POST /images/$snapshot/actions/change_protection {"delete": false}`)
	a.ok(`PUT /images/$snapshot {"description": "base"}`, "image.description=base", "image.status=available")
	for action := range strings.FieldsSeq("reboot reset reset_password request_console enable_rescue disable_rescue enable_backup disable_backup poweroff poweron shutdown") {
		a.ok(act("web", action), "action.status=running", "action.resources.0.id=$web")
	}
	a.ok(act("web", "add_to_placement_group", `{"placement_group": $spread}`))
	a.ok(act("web", "attach_iso", `{"iso": "installer-x86.iso"}`))
	a.ok(act("web", "change_dns_ptr", `{"ip": "198.18.0.1", "dns_ptr": "web.example.com"}`))
	a.ok("GET /servers/$web", "server.iso.name=installer-x86.iso", "server.placement_group.servers.0=$web", "server.public_net.ipv4.dns_ptr=web.example.com")
	a.ok(act("web", "detach_iso"))
	a.ok(act("web", "remove_from_placement_group"))
	a.ok(act("web", "change_type", `{"server_type": "cx33", "upgrade_disk": false}`))
	a.ok(act("web", "rebuild", `{"image": $snapshot}`))
	a.ok(act("web", "change_protection", `{"delete": false, "rebuild": false}`))
	a.ok("GET /servers/$web", "server.iso=null", "server.placement_group=null", "server.image.description=base")

	a.ok(`POST /volumes {"name": "data", "size": 10, "server": $web, "format": "xfs"}`, "volume.status=creating", "next_actions.*.command=attach_volume")
	a.ok(`POST /volumes/$data/actions/detach`)
	a.ok(`POST /volumes/$data/actions/resize {"size": 20}`)
	a.ok("GET /volumes/$data", "volume.server=null", "volume.size=20", "volume.status=available")
	a.ok(`POST /volumes/$data/actions/attach {"server": $web}`)
	a.ok("GET /servers/$web", "server.volumes.*=$data")
}

func tourNetworks(a *api) {
	const route = `{"destination": "0.0.0.0/0", "gateway": "10.0.0.9"}`
	a.ok(`POST /networks {"name": "net", "ip_range": "10.0.0.0/16", "subnets": [{"type": "cloud", "network_zone": "eu-central"}]}`)
	a.ok(`POST /networks/$net/actions/add_subnet {"type": "cloud", "network_zone": "eu-central"}`)
	a.ok(`POST /networks/$net/actions/add_route ` + route)
	a.ok(`POST /networks/$net/actions/change_ip_range {"ip_range": "10.0.0.0/8"}`)
	a.ok("GET /networks/$net", "network.subnets.*.ip_range=10.0.0.0/24,10.0.1.0/24", "network.routes.0.gateway=10.0.0.9", "network.ip_range=10.0.0.0/8")
	a.ok(`POST /networks/$net/actions/delete_subnet {"ip_range": "10.0.1.0/24"}`)
	a.ok(`POST /networks/$net/actions/delete_route ` + route)
	a.ok(act("web", "attach_to_network", `{"network": $net}`))
	a.ok(act("web", "detach_from_network", `{"network": $net}`))
	a.ok(act("web", "attach_to_network", `{"network": $net}`))
	a.ok(act("web", "change_alias_ips", `{"network": $net, "alias_ips": ["10.0.0.7"]}`))
	a.ok("GET /networks/$net", "network.subnets.#=1", "network.routes.#=0", "network.servers.*=$web")
	a.ok("GET /networks/$net/members?type=server", "members.*.id=$web", "members.0.alias_ips.*=10.0.0.7", "members.0.subnet=10.0.0.0/24", "members.0.status=ok")

	const scopes = `[{"type": "server", "server": {"id": $web}}, {"type": "label_selector", "label_selector": {"selector": "role"}}]`
	a.ok(`POST /firewalls {"name": "wall"}`)
	a.ok(`POST /firewalls/$wall/actions/set_rules {"rules": [{"direction": "in", "protocol": "tcp", "port": "22", "source_ips": ["::/0"]}]}`)
	a.ok(`POST /firewalls/$wall/actions/apply_to_resources {"apply_to": `+scopes+`}`, "actions.#=2")
	a.ok("GET /firewalls/$wall", "firewall.rules.0.port=22", "firewall.applied_to.*.type=server,label_selector")
	a.ok(`POST /firewalls/$wall/actions/remove_from_resources {"remove_from": ` + scopes + `}`)
}

func tourAddresses(a *api) {
	a.add(sim.Server{Name: "bare", Status: "off", IPv4: sim.None, IPv6: sim.None, Image: sim.None})
	ip := a.ok(`POST /primary_ips {"name": "v4", "type": "ipv4", "location": "fsn1"}`).get("primary_ip.ip")
	a.ok(`POST /primary_ips/$v4/actions/assign {"assignee_type": "server", "assignee_id": $bare}`)
	a.ok(`POST /primary_ips/$v4/actions/change_dns_ptr {"ip": "` + ip + `", "dns_ptr": "bare.example.com"}`)
	a.ok(`POST /primary_ips/$v4/actions/unassign`)
	a.ok("GET /primary_ips?ip="+ip, "primary_ips.*.dns_ptr.0.dns_ptr=bare.example.com")

	ip = a.ok(`POST /floating_ips {"name": "float", "type": "ipv6", "server": $bare}`).get("floating_ip.ip")
	a.ok(`POST /floating_ips/$float/actions/change_dns_ptr {"ip": "` + strings.Replace(ip, "/64", "1", 1) + `", "dns_ptr": "www.example.com"}`)
	a.ok(`POST /floating_ips/$float/actions/unassign`)
	a.ok("GET /floating_ips/$float", "floating_ip.server=null", "floating_ip.dns_ptr.0.dns_ptr=www.example.com")
	a.ok(`POST /floating_ips/$float/actions/assign {"server": $web}`)
	a.ok("GET /servers/$web", "server.public_net.floating_ips.*=$float")
}

func tourLoadBalancers(a *api) {
	const actions, target = "POST /load_balancers/$lb/actions/", `{"type": "server", "server": {"id": $web}, "use_private_ip": true}`
	ip := a.ok(`POST /load_balancers {"name": "lb", "load_balancer_type": "lb11", "network_zone": "eu-central", "services": [{"protocol": "http"}]}`).
		get("load_balancer.public_net.ipv4.ip")
	a.ok(actions + `attach_to_network {"network": $net, "ip": "10.0.0.100"}`)
	a.ok(actions + `add_service {"protocol": "tcp", "listen_port": 6443, "destination_port": 6443}`)
	a.ok(actions + `update_service {"listen_port": 80, "health_check": {"http": {"path": "/ready"}}}`)
	a.ok(actions + `add_target ` + target)
	a.ok(actions + `add_target {"type": "label_selector", "label_selector": {"selector": "role=web"}, "use_private_ip": true}`)
	a.ok(actions + `change_algorithm {"type": "least_connections"}`)
	a.ok(actions + `change_type {"load_balancer_type": "lb21"}`)
	a.ok(actions + `change_dns_ptr {"ip": "` + ip + `", "dns_ptr": "lb.example.com"}`)
	a.ok(actions + `disable_public_interface`)
	a.ok("GET /load_balancers/$lb", "load_balancer.private_net.0.ip=10.0.0.100", "load_balancer.services.*.listen_port=80,6443",
		"load_balancer.services.0.health_check.http.path=/ready", "load_balancer.services.0.health_check.interval=15",
		"load_balancer.targets.0.server.ip=10.0.0.2", "load_balancer.targets.1.targets.*.server.id=$web",
		"load_balancer.algorithm.type=least_connections", "load_balancer.load_balancer_type.name=lb21",
		"load_balancer.public_net.enabled=false", "load_balancer.public_net.ipv4.dns_ptr=lb.example.com")
	a.ok("GET /servers/$web", "server.load_balancers.*=$lb")
	a.ok(actions + `enable_public_interface`)
	a.ok(actions + `remove_target ` + target)
	a.ok(actions + `delete_service {"listen_port": 80}`)
	a.ok(actions + `detach_from_network {"network": $net}`)
	a.ok("GET /load_balancers/$lb", "load_balancer.private_net.#=0", "load_balancer.services.#=1", "load_balancer.targets.#=0", "load_balancer.public_net.enabled=true")
}

func tourCertificates(a *api) {
	a.Inject(sim.Fault{Kind: sim.FailAction, Command: "create_certificate"})
	a.ok(`POST /certificates {"name": "cert", "type": "managed", "domain_names": ["www.example.com"]}`, "certificate.status.issuance=pending")
	a.ok("GET /certificates/$cert", "certificate.status.issuance=failed")
	a.ok("POST /certificates/$cert/actions/retry")
	a.ok(`POST /load_balancers/$lb/actions/add_service {"protocol": "https", "http": {"certificates": [$cert]}}`)
	a.ok("GET /certificates/$cert", "certificate.status.issuance=completed", "certificate.used_by.*.id=$lb")
	a.refused("service_error", "DELETE /certificates/$cert")
}

// toured names the record of each kind that the tour leaves, servers first.
var toured = [][2]string{
	{"server", "$web"}, {"network", "$net"}, {"firewall", "$wall"}, {"volume", "$data"}, {"primary_ip", "$v4"}, {"floating_ip", "$float"},
	{"placement_group", "$spread"}, {"ssh_key", "$key"}, {"load_balancer", "$lb"}, {"certificate", "$cert"}, {"image", "$snapshot"},
}

func tourReads(a *api) {
	a.ok("GET /pricing", "pricing.currency=EUR")
	for kind := range strings.FieldsSeq("location datacenter server_type load_balancer_type iso") {
		id := a.ok("GET /" + kind + "s").get(kind + "s.0.id")
		a.ok("GET /"+kind+"s/"+id, kind+".id="+id)
	}
	for _, record := range toured {
		kind, id := record[0], record[1]
		all, one := "/"+kind+"s", "/"+kind+"s/"+id
		a.ok("PUT "+one+` {"labels": {"toured": "yes"}}`, kind+".labels.toured=yes")
		a.ok("GET "+all+"?label_selector=toured", kind+"s.*.id="+id)
		a.ok("GET "+one, kind+".id="+id)
		if !slices.Contains(sim.Routes(), "GET "+all+"/actions") {
			continue
		}
		if kind != "server" && kind != "firewall" && kind != "certificate" {
			a.ok("POST " + one + `/actions/change_protection {"delete": true}`)
			a.refused("protected", "DELETE "+one)
			a.ok("POST " + one + `/actions/change_protection {"delete": false}`)
		}
		action := a.ok("GET " + one + "/actions?sort=id:desc").get("actions.0.id")
		a.ok("GET "+all+"/actions?id="+action, "actions.*.id="+action)
		a.ok("GET /actions?id="+action, "actions.*.id="+action)
		for _, prefix := range []string{"", all, one} {
			a.ok("GET "+prefix+"/actions/"+action, "action.id="+action, "action.status=success")
		}
	}
}

func tourDeletes(a *api) {
	for _, record := range toured {
		one := "/" + record[0] + "s/" + record[1]
		a.ok("DELETE " + one)
		a.refused("not_found", "DELETE "+one)
	}
}
