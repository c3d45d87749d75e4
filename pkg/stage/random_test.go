package stage_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

type object = map[string]any

// author writes random stage files. It remembers its choices, so that forgetting a few is an edit.
type author struct {
	*rand.Rand
	choices map[string]int
	facts   facts // what must hold once the latest file is up
}

func (a *author) pick(n int, topic ...any) int {
	key := fmt.Sprint(topic...)
	if _, known := a.choices[key]; !known {
		a.choices[key] = a.IntN(1 << 20)
	}
	return a.choices[key] % n
}

func (a *author) often(topic ...any) bool  { return a.pick(4, topic...) > 0 }
func (a *author) rarely(topic ...any) bool { return !a.often(topic...) }

func oneOf[T any](a *author, topic string, values ...T) T { return values[a.pick(len(values), topic)] }

func (a *author) edit() {
	keys := slices.Sorted(maps.Keys(a.choices))
	for range 1 + a.IntN(12) {
		delete(a.choices, keys[a.IntN(len(keys))])
	}
}

// group is what the other kinds must know of a group of servers.
type group struct {
	key             string
	count           int
	private, public bool
}

func (a *author) file() string {
	a.facts = facts{}
	top := object{
		"ssh_keys": object{"ops": object{"public_key": oneOf(a, "key", opsKey, opsKey, otherKey)}},
		"labels":   object{"team": oneOf(a, "team", "shop", "search")},
	}
	var subnets []string
	if a.often("network") {
		top["networks"], subnets = a.network()
	}
	if a.often("firewall") {
		top["firewalls"] = a.firewall()
	}
	if a.often("spread") {
		top["placement_groups"] = object{"spread": nil}
	}
	servers, groups := object{}, []group{}
	for i, key := range []string{"web", "db", "app"} {
		if a.often("group", key) {
			var g group
			servers[key], g = a.group(top, key, 101+20*i, subnets)
			groups = append(groups, g)
		}
	}
	top["servers"], top["volumes"], top["primary_ips"], top["floating_ips"] = servers, a.volumes(groups), a.primaryIPs(groups), a.floatingIPs(groups)
	if a.often("balancer") {
		top["load_balancers"] = a.balancer(groups, subnets)
	}
	text, _ := json.MarshalIndent(top, "", " ")
	return string(text[1 : len(text)-1])
}

func (a *author) network() (entry object, subnets []string) {
	const title = "network dev-main"
	subnets = oneOf(a, "subnets", []string{"10.0.1", "10.0.2"}, []string{"10.0.1", "10.0.2"}, []string{"10.0.1"}, []string{"10.0.2", "10.0.3"})
	ranges, routes := []string{}, []object{}
	for _, subnet := range subnets {
		ranges = append(ranges, subnet+".0/24")
		a.facts.Add(title, "subnet %s.0/24", subnet)
	}
	for _, destination := range []string{"192.168.0.0/24", "0.0.0.0/0"} {
		if gateway := oneOf(a, "route"+destination, "", "10.0.1.101", "10.0.2.7"); gateway != "" {
			routes = append(routes, object{"destination": destination, "gateway": gateway})
			a.facts.Add(title, "route %s via %s", destination, gateway)
		}
	}
	ipRange := oneOf(a, "range", "10.0.0.0/16", "10.0.0.0/16", "10.0.0.0/16", "10.0.0.0/12")
	a.facts.Add(title, "range %s with %d subnets", ipRange, len(subnets))
	return object{"main": object{"ip_range": ipRange, "subnets": ranges, "routes": routes}}, subnets
}

func (a *author) firewall() object {
	ports := oneOf(a, "ports", []any{22}, []any{22, "8000-8080"}, []any{"any"})
	source := oneOf(a, "source", "203.0.113.7", "2001:DB8:0::/32")
	rules := []object{{"direction": "in", "protocol": "tcp", "port": ports, "source_ips": []string{"198.51.100.0/24", source}}}
	if a.often("ping") {
		rules = append(rules, object{"direction": "in", "protocol": "icmp", "source_ips": []string{"0.0.0.0/0"}, "description": "ping"})
	}
	a.facts.Add("firewall dev-wall", "%d rules", len(ports)+len(rules)-1)
	selectors := oneOf(a, "selectors", []string{}, []string{}, []string{"role=web"}, []string{"role in (db, app)"})
	for _, selector := range selectors {
		a.facts.Add("firewall dev-wall", "selects %s", selector)
	}
	return object{"wall": object{"rules": rules, "apply_to": selectors}}
}

func (a *author) group(top object, key string, firstIP int, subnets []string) (object, group) {
	g := group{key: key, count: 1 + a.pick(3, key, "count"), private: subnets != nil && a.often(key, "private"), public: a.often(key, "public")}
	entry := object{
		"count": g.count, "serial": 1 + a.pick(2, key, "serial"), "server_type": oneOf(a, key+"type", "cx23", "cx23", "cx33"), "image": "debian-13",
		"state": "started", "ssh_keys": []string{"ops"}, "labels": object{"role": key}, "backups": a.rarely(key, "backups"),
		"firewalls": []string{}, "private_networks": []any{}, "enable_ipv4": g.public, "delete_protection": a.pick(12, key, "protected") == 0,
	}
	shared := []string{
		fmt.Sprint("type ", entry["server_type"]), "status running", fmt.Sprint("backups ", entry["backups"]), "label role=" + key,
		"label stage=dev", fmt.Sprint("protected ", entry["delete_protection"]),
	}
	subnet := ""
	if g.private {
		subnet = subnets[a.pick(len(subnets), key, "subnet")]
		switch a.pick(3, key, "address") {
		case 0:
			entry["private_networks"] = []object{{"name": "main", "ip": fmt.Sprint(subnet, ".", firstIP)}}
		case 1:
			entry["private_networks"], subnet = []object{{"name": "main", "ip_range": subnet + ".0/24"}}, ""
		default:
			entry["private_networks"], subnet = []string{"main"}, ""
		}
		shared = append(shared, "in dev-main", "1 networks")
	} else if shared = append(shared, "0 networks"); subnets == nil && a.often(key, "omits networks") {
		delete(entry, "private_networks")
	}
	if top["firewalls"] != nil && a.often(key, "firewall") {
		entry["firewalls"], shared = []string{"wall"}, append(shared, "firewall dev-wall")
	}
	if top["placement_groups"] != nil && a.rarely(key, "spread") {
		entry["placement_group"], shared = "spread", append(shared, "group dev-spread")
	}
	pointed := g.public && a.rarely(key, "ptr")
	if pointed {
		entry["dns_ptr"] = "${name}.example.com"
	}
	for i := range g.count {
		name := fmt.Sprint("dev-", key, "-", i+1)
		a.facts["server "+name] = append(slices.Clone(shared), fmt.Sprint("label hstage/key=", key, "-", i+1))
		if subnet != "" {
			a.facts.Add("server "+name, "at %s.%d", subnet, firstIP+i)
		}
		if pointed {
			a.facts.Add("server "+name, "ptr %s.example.com", name)
		}
	}
	return entry, g
}

func (a *author) volumes(groups []group) object {
	entries := object{}
	for _, g := range groups {
		if a.rarely(g.key, "scratch") {
			entries[g.key+"-disk"] = object{"size": 10, "for_each": g.key}
			for i := 1; i <= g.count; i++ {
				a.facts.Add(fmt.Sprint("volume dev-", g.key, "-disk-", i), "on dev-%s-%d", g.key, i)
			}
		}
	}
	if a.often("data") {
		data := object{"size": oneOf(a, "size", 20, 20, 20, 30), "format": "ext4"}
		a.facts.Add("volume dev-data", "size %d", data["size"])
		if len(groups) > 0 && a.often("data is attached") {
			data["server"] = groups[a.pick(len(groups), "data's group")].key + "-1"
			a.facts.Add("volume dev-data", "on dev-%s", data["server"])
		}
		entries["data"] = data
	}
	return entries
}

func (a *author) primaryIPs(groups []group) object {
	entries := object{}
	for _, g := range groups {
		if g.public && a.rarely(g.key, "declared") {
			entries[g.key] = object{"type": "ipv4", "for_each": g.key}
			for i := 1; i <= g.count; i++ {
				a.facts.Add(fmt.Sprint("server dev-", g.key, "-", i), "ipv4 true dev-%s-%d", g.key, i)
			}
		}
	}
	if a.rarely("spare") {
		entries["spare"] = object{"type": "ipv6", "dns_ptr": "spare.example.com"}
		a.facts.Add("primary_ip dev-spare", "ptr spare.example.com")
	}
	return entries
}

func (a *author) floatingIPs(groups []group) object {
	if a.rarely("floating") {
		return object{}
	}
	entry := object{"type": "ipv4", "dns_ptr": oneOf(a, "mail", "a.example.com", "b.example.com"), "description": oneOf(a, "about", "", "mail")}
	a.facts.Add("floating_ip dev-mail", "ptr %s", entry["dns_ptr"])
	if len(groups) > 0 && a.often("floating is assigned") {
		entry["server"] = groups[a.pick(len(groups), "floating's group")].key + "-1"
		a.facts.Add("floating_ip dev-mail", "on dev-%s", entry["server"])
	}
	return object{"mail": entry}
}

func (a *author) balancer(groups []group, subnets []string) object {
	const title = "load_balancer dev-ingress"
	inNetwork := subnets != nil && a.often("balancer's network")
	public := !inNetwork || a.often("balancer is public")
	entry := object{
		"load_balancer_type": oneOf(a, "balancer's type", "lb11", "lb21"), "algorithm": oneOf(a, "algorithm", "round_robin", "least_connections"),
		"disable_public_interface": !public, "network": "",
	}
	a.facts.Add(title, "type %s %s public %t", entry["load_balancer_type"], entry["algorithm"], public)
	if inNetwork {
		if entry["network"] = "main"; a.often("balancer's address") {
			ip := subnets[0] + oneOf(a, "which address", ".200", ".201")
			entry["network"] = object{"name": "main", "ip": ip}
			a.facts.Add(title, "at %s", ip)
		}
		a.facts.Add(title, "in dev-main")
	}
	services, targets, count := []object{}, []object{}, 0
	for _, port := range []int{443, 80} {
		if protocol := oneOf(a, fmt.Sprint("service", port), "", "tcp", "http", "https"); protocol != "" {
			to, retries := 30000+a.pick(2, port, "to"), 1+a.pick(5, port, "retries")
			service := object{"protocol": protocol, "listen_port": port, "destination_port": to, "health_check": object{"retries": retries}}
			if protocol == "https" {
				service["http"] = object{"certificates": []string{"shop"}, "sticky_sessions": a.often(port, "sticky")}
			}
			services = append(services, service)
			a.facts.Add(title, "service %s %d to %d, %d retries", protocol, port, to, retries)
		}
	}
	for _, g := range groups {
		private := inNetwork && g.private && (!public || a.often(g.key, "private target"))
		if (private || public && g.public) && a.often(g.key, "target") {
			targets, count = append(targets, object{"servers": g.key, "use_private_ip": private}), count+g.count
			for i := 1; i <= g.count; i++ {
				a.facts.Add(title, "target dev-%s-%d private %t", g.key, i, private)
			}
		}
	}
	if a.rarely("selector target") {
		targets, count = append(targets, object{"label_selector": "role=edge", "use_private_ip": !public}), count+1
	}
	entry["services"], entry["targets"] = services, targets
	a.facts.Add(title, "%d services, %d targets", len(services), count)
	return object{"ingress": entry}
}

// drift changes the project by hand. Hetzner may refuse some of it.
func (a *author) drift(w world) {
	server := fmt.Sprint("@servers/dev-", []string{"web", "db", "app"}[a.IntN(3)], "-", 1+a.IntN(2))
	on := func(kind, name, action, body string) string {
		return fmt.Sprintf("POST /%s/@%[1]s/%s/actions/%s %s", kind, name, action, body)
	}
	act := func(action, body string) string { return "POST /servers/" + server + "/actions/" + action + " " + body }
	changes := [][]string{
		{"DELETE /servers/" + server}, {"PUT /servers/" + server + fmt.Sprintf(` {"name": "renamed-%d"}`, a.IntN(1000))},
		{act("poweroff", "")}, {act("poweroff", ""), act("change_type", `{"server_type": "cx43", "upgrade_disk": false}`)},
		{act("detach_from_network", `{"network": @networks/dev-main}`)}, {act("enable_backup", "")}, {act("enable_backup", ""), act("create_image", `{"type": "backup"}`)},
		{"PUT /servers/" + server + ` {"labels": {"hstage/stage": "dev", "stray": "yes"}}`},
		{on("firewalls", "dev-wall", "set_rules", `{"rules": []}`)},
		{on("firewalls", "dev-wall", "remove_from_resources", `{"remove_from": [{"type": "server", "server": {"id": `+server+`}}]}`)},
		{on("networks", "dev-main", "add_route", `{"destination": "10.244.0.0/24", "gateway": "10.0.1.9"}`)},
		{on("networks", "dev-main", "delete_route", `{"destination": "0.0.0.0/0", "gateway": "10.0.2.7"}`)},
		{on("networks", "dev-main", "add_subnet", `{"type": "cloud", "network_zone": "eu-central", "ip_range": "10.0.9.0/24"}`)},
		{`PUT /networks/@networks/dev-main {"name": "old-network"}`}, {"DELETE /load_balancers/@load_balancers/dev-ingress"},
		{on("volumes", "dev-data", "detach", "")}, {on("volumes", "dev-data", "detach", ""), on("volumes", "dev-data", "attach", `{"server": `+server+`}`)},
		{on("floating_ips", "dev-mail", "assign", `{"server": `+server+`}`)}, {`PUT /primary_ips/@primary_ips/dev-web-1 {"auto_delete": true}`},
		{on("load_balancers", "dev-ingress", "delete_service", `{"listen_port": 443}`)},
		{on("load_balancers", "dev-ingress", "add_service", `{"protocol": "tcp", "listen_port": 25, "destination_port": 25}`)},
		{on("load_balancers", "dev-ingress", "add_target", `{"type": "server", "server": {"id": `+server+`}}`)},
	}
	for range a.IntN(4) {
		requests := changes[a.IntN(len(changes))]
		if w.Log("by hand: ", strings.Join(requests, "; ")); w.byHand(requests[0]) && len(requests) > 1 {
			w.byHand(requests[1])
		}
	}
}
