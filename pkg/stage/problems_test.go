package stage_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/test/bed"
)

func TestEveryProblemIsListedAtOnceWithItsLine(t *testing.T) {
	inWorld(t, sim.Options{}, func(w world) {
		w.must(`volumes: {data: {size: 50}}`, up)
		bed.Equal(w, "the problems", strings.Split(w.refused(`networks: {main: {ip_range: 10.0.0.0/16,
			subnets: [10.0.1.0/24,
			  10.1.0.0/24]}},
			firewalls: {wall: {rules: [
			  {direction: in, protocol: tcp, source_ips: 10.0.0.1/8}]}},
			server_defaults: {ssh_keys: [],
			  image: debain-13},
			servers: {web: {count: 3, lables: {},
			  server_type: cx99,
			  firewalls: [wal],
			  private_networks: [{name: main, ip: 10.0.7.1}]}},
			volumes: {data: {server: web-1,
			  size: 20}},
			load_balancers: {ingress: {load_balancer_type: lb11, targets: [{servers: web}],
			  services: [{protocol: http, health_check: {retries: 9}}]}}`, up), "\n"), []string{
			"stage.yaml:4: networks.main.subnets[1]: subnet 10.1.0.0/24 is not within the network's range 10.0.0.0/16",
			"stage.yaml:6: firewalls.wall.rules[0].source_ips: 10.0.0.1/8 has host bits; write 10.0.0.0/8 for the block, or 10.0.0.1 for the address",
			"stage.yaml:6: firewalls.wall.rules[0].port: a tcp rule needs a port, such as 443, 1024-5000 or any",
			"stage.yaml:8: server_defaults.image: resource (image) does not exist: debain-13; did you mean debian-13?",
			`stage.yaml:9: unknown key "lables" in servers.web; did you mean labels?`,
			"stage.yaml:10: servers.web.server_type: resource (server_type) does not exist: cx99; did you mean cx23?",
			`stage.yaml:11: servers.web.firewalls[0]: neither the file nor the project has the firewall "wal"; did you mean wall?`,
			`stage.yaml:12: servers.web.private_networks: 10.0.7.1 is in no subnet of network "dev-main" (and likewise for 2 more)`,
			`stage.yaml:14: volumes.data.size: volume "dev-data" has 50 GB, and cannot shrink to 20 GB`,
			"stage.yaml:16: load_balancers.ingress.services[0].health_check.retries: health_check.retries must be 1 to 5, not 9",
		})
	})
}

func TestWhatHetznerWouldRefuseFailsThePlan(t *testing.T) {
	network := func(keys string) string { return `networks: {main: {ip_range: 10.0.0.0/16, ` + keys + `}}` }
	route := func(destination, gateway string) string {
		return network(`subnets: [10.0.1.0/24, {ip_range: 10.0.5.0/24, type: vswitch, vswitch_id: 7}], routes: [{destination: 10.0.8.0/24, gateway: 10.0.1.2}, ` +
			fmt.Sprintf(`{destination: "%s", gateway: %s}]`, destination, gateway))
	}
	rule := func(keys string) string { return `firewalls: {wall: {rules: [{direction: in, ` + keys + `}]}}` }
	group := func(keys string) string { return defaults + lan + `servers: {web: {` + keys + `}}` }
	balancer := func(keys string) string {
		return defaults + lan + `servers: {web: {}, v6: {enable_ipv4: false}}, load_balancers: {lb: {load_balancer_type: lb11, ` + keys + `}}`
	}
	service := func(keys string) string { return balancer(`services: [{protocol: http}, {` + keys + `}]`) }
	numbered := func(count int, format string) (items string) {
		for i := range count {
			items += fmt.Sprintf(format+", ", i+1)
		}
		return items
	}
	for file, problem := range map[string]string{
		``:                     "the file describes no resource",
		`networks: {main: {}}`: "an IP range such as 10.0.0.0/16 is missing",
		`networks: {main: {ip_range: 8.0.0.0/8}}`:                                                        "is not within 10.0.0.0/8",
		`networks: {main: {ip_range: 10.0.0.0/25}}`:                                                      "smaller than a /24",
		`networks: {main: {ip_range: 10.0.0.1/16}}`:                                                      "did you mean 10.0.0.0/16?",
		network(`subnets: 10.0.1.0/31`):                                                                  "smaller than a /30",
		network(`subnets: [10.0.0.0/23, 10.0.1.0/24]`):                                                   "overlaps subnet 10.0.0.0/23",
		network(`subnets: [10.0.1.0/24, {ip_range: 10.0.2.0/24, network_zone: us-east}]`):                "a network spans one zone",
		network(`subnets: {ip_range: 10.0.2.0/24, network_zone: europe}`):                                `not "europe"`,
		network(`subnets: {ip_range: 10.0.2.0/24, type: vswitch}`):                                       "vswitch and vswitch_id go together",
		network(`subnets: {ip_range: 10.0.2.0/24, type: vswitch, vswitch_id: 7, network_zone: us-east}`): "can only be in eu-central",
		network(`subnets: [` + numbered(51, "10.0.%d.0/24") + `]`):                                       "Hetzner allows 50",
		network(`routes: [` + numbered(101, "{destination: 192.168.%d.0/24, gateway: 10.0.0.2}") + `]`):  "Hetzner allows 100",
		route("8.8.8.0/24", "10.0.1.2"):                                                                  "is not within 10.0.0.0/8",
		route("10.0.1.0/25", "10.0.1.2"):                                                                 "overlaps subnet",
		route("10.0.8.0/23", "10.0.1.2"):                                                                 "overlaps the route",
		route("172.31.0.0/16", "10.0.1.2"):                                                               "covers 172.31.1.1",
		route("192.168.0.0/24", "10.0.0.1"):                                                              "Hetzner reserves 10.0.0.1",
		route("192.168.0.0/24", "10.0.5.2"):                                                              "behind a vSwitch",

		rule(`protocol: icmp, port: 22, source_ips: 0.0.0.0/0`):                                "takes no port",
		rule(`protocol: tcp, port: "80:90", source_ips: 0.0.0.0/0`):                            `"80:90" is not a port`,
		rule(`protocol: tcp, port: 22`):                                                        "needs 1 to 100 source_ips",
		rule(`protocol: esp, source_ips: 0.0.0.0/0, destination_ips: 0.0.0.0/0`):               "destination_ips with out",
		rule(`protocol: gre, source_ips: [` + numbered(101, "192.0.2.%d") + `]`):               "needs 1 to 100 source_ips",
		rule(`protocol: udp, source_ips: 0.0.0.0/0, port: [` + numbered(51, "%d") + `]`):       "these are 51 rules",
		rule(`protocol: gre, source_ips: 0.0.0.0/0, description: ` + strings.Repeat("x", 256)): "at most 255",
		`firewalls: {wall: {apply_to: "a b"}}`:                                                 "is not a label selector",

		`servers: {web: {image: debian-13, server_type: cx23, ssh_keys: []}}`:            "or say firewalls: []",
		`servers: {web: {image: debian-13, server_type: cx23, firewalls: []}}`:           "or say ssh_keys: []",
		group(`count: 11, placement_group: spread`) + `, placement_groups: {spread: {}}`: "more than 10 servers",
		group(`count: 101, private_networks: main`):                                      "more than 100 servers",
		group(`private_networks: main, location: ash, server_type: cpx11`):               "has no subnet in us-east",
		group(`server_type: cpx11`):                                                      "is not sold in fsn1",
		group(`count: 2, name: web`):                                                     "put ${index} into the name",
		group(`name: web_1`):                                                             "not a valid host name",
		group(`dns_ptr: "${host}.example.com"`):                                          "unknown variable ${host}",
		group(`labels: {hstage/key: x}`):                                                 "hstage sets the labels",
		group(`enable_ipv4: false, enable_ipv6: false`):                                  "neither a public IP nor",
		group(`count: 2, private_networks: [{name: main, ip: 10.0.1.254}]`):              "10.0.1.255 is not available",
		group(`user_data: ` + strings.Repeat("x", 33<<10)):                               "takes at most 32768",
		group(`user_data_file: missing.yaml`):                                            "missing.yaml: no such file",
		group(`firewalls: [a1, a2, a3, a4, a5]`) + `, firewalls: {` + numbered(5, "a%d: {}") + `b: {apply_to: stage=dev}}`:                                  "it would have 6 firewalls",
		strings.Replace(group(`count: 3, private_networks: main`), "/24", "/30", 1):                                                                         "there is no longer an address",
		group(`private_networks: [{name: main, ip: 10.0.1.5}]`) + `, load_balancers: {lb: {load_balancer_type: lb11, network: {name: main, ip: 10.0.1.5}}}`: "is also given to",

		`volumes: {data: {}}`:                                                                                     "size is missing",
		`volumes: {data: {size: 5}}`:                                                                              "10 to 10240 GB",
		`volumes: {data: {size: 10, name: my data}}`:                                                              "at most 64 letters",
		`volumes: {data: {size: 10, for_each: web}}`:                                                              `no group of servers "web"`,
		web + `, volumes: {data: {size: 10, server: web, location: hel1}}`:                                        "cannot be attached to server",
		web + `, volumes: {data: {size: 10, server: web, automount: true}}`:                                       "needs a format",
		web + `, volumes: {` + numbered(17, "d%d: {size: 10, server: web}") + `}`:                                 "more than 16 volumes",
		group(`count: 2`) + `, volumes: {data: {size: 10, server: web}}`:                                          "name one, such as web-1",
		`primary_ips: {api: {}}`:                                                                                  "type is missing",
		`primary_ips: {api: {type: ipv4, auto_delete: true, delete_protection: true}}`:                            "cannot have both",
		web + `, primary_ips: {api: {type: ipv4, server: web, location: hel1}}`:                                   "cannot be assigned to a server in fsn1",
		web + `, primary_ips: {a: {type: ipv4, server: web}, b: {type: ipv4, server: web}}`:                       "and so does another key",
		group(`dns_ptr: a.example.com`) + `, primary_ips: {a: {type: ipv4, server: web, dns_ptr: b.example.com}}`: "the PTR record of IPv4",
		`floating_ips: {mail: {type: ipv4, dns_ptr: not a host}}`:                                                 "not a valid host name",
		`ssh_keys: {ops: {public_key: "-----BEGIN OPENSSH PRIVATE KEY-----"}}`:                                    "this is a private key",
		`ssh_keys: {a: {public_key: ` + opsKey + `}, b: {public_key: ` + opsKey + `}}`:                            "is also given to",

		balancer(`disable_public_interface: true`):                                        "needs a network",
		balancer(`disable_public_interface: true, network: main, targets: {server: web}`): "needs use_private_ip",
		balancer(`targets: {server: web, use_private_ip: true}`):                          "needs a network to reach",
		balancer(`network: main, targets: {server: web, use_private_ip: true}`):           "is not in the network",
		balancer(`targets: {server: v6}`):                                                 "has no public IPv4",
		balancer(`network: main, targets: {ip: 10.0.1.9}`):                                "in no vswitch subnet",
		balancer(`targets: {server: web, ip: 203.0.113.1}`):                               "give one of",
		balancer(`targets: [` + numbered(26, "{ip: 203.0.113.%d}") + `]`):                 "an lb11 takes 25",
		balancer(`services: [` + numbered(6, "{protocol: http, listen_port: %d}") + `]`):  "an lb11 takes 5",
		balancer(`location: ash, network: main`):                                          "has no subnet in us-east",
		service(`protocol: tcp, listen_port: 25`):                                         "needs a listen_port and a destination_port",
		service(`protocol: tcp, listen_port: 80, destination_port: 80`):                   "another service uses its port",
		service(`protocol: https, http: {redirect_http: true}`):                           "redirect_http takes port 80",
		service(`protocol: http, listen_port: 81, http: {certificates: [a]}`):             "need the protocol https",
		service(`protocol: https, http: {certificates: [shop]}`):                          "(certificate) does not exist: shop",
		service(`protocol: https, http: {cookie_lifetime: 5}`):                            "30 to 86400",
		service(`protocol: https, health_check: {http: {path: /a b}}`):                    "no space",
	} {
		t.Run(problem, func(t *testing.T) {
			t.Parallel()
			inWorld(t, sim.Options{}, func(w world) { bed.Mentions(w, w.refused(file, up), "stage.yaml:", problem) })
		})
	}
}

func TestWhatHetznerWouldRefuseOfAChange(t *testing.T) {
	const declared = web + `, primary_ips: {api: {type: ipv4, server: web}}`
	for name, c := range map[string]change{
		"a subnet with members":    {before: webInLan, file: strings.Replace(webInLan, "10.0.1.0", "10.0.2.0", 1), problems: []string{`subnet 10.0.1.0/24 of network "dev-main" cannot be deleted while it is used by server "dev-web-1"`}},
		"a smaller range":          {before: lan, file: strings.Replace(lan, "/16", "/20", 1), problems: []string{"a range can only grow"}},
		"a protected resource":     {before: `networks: {main: {ip_range: 10.0.0.0/16, delete_protection: true}}`, file: nothing, problems: []string{"is protected against deletion; first bring the stage up"}},
		"an assigned IP":           {before: declared, file: web, opts: upWithLoss, problems: []string{`primary IP "dev-api" cannot be deleted while it is used by server "dev-web-1"`}},
		"a reference to what goes": {before: webInLan, file: defaults + `servers: {web: {private_networks: dev-main}}`, problems: []string{"no longer in the file, so it would be deleted"}},
		"a route over the cluster's": {before: lan, meanwhile: byHand(`POST /networks/@networks/dev-main/actions/add_route {"destination": "10.244.0.0/24", "gateway": "10.0.1.3"}`),
			file: strings.Replace(lan, "subnets", "routes: {destination: 10.244.0.0/16, gateway: 10.0.1.2}, subnets", 1), problems: []string{"which has to be deleted first"}},
		"a balancer's primary IP": {meanwhile: byHand(`POST /primary_ips {"name": "v4", "type": "ipv4", "location": "fsn1"}`,
			`POST /load_balancers {"name": "lb", "load_balancer_type": "lb11", "location": "fsn1", "public_net": {"ipv4": @primary_ips/v4}}`),
			file: defaults + `servers: {web: {ipv4: v4}}`, problems: []string{"is in use by load balancer"}},
		"a cloud address as a target":        {meanwhile: seed(sim.Server{Name: "x", IPv4: "198.18.7.7"}), file: `load_balancers: {lb: {load_balancer_type: lb11, targets: {ip: 198.18.7.7}}}`, problems: []string{"is a cloud address"}},
		"a misspelt section deletes nothing": {before: defaults + `servers: {web: {delete_protection: true}}`, file: nothing + `, server: {web: {}}`, problems: []string{`unknown key "server"; did you mean servers?`}},
	} {
		t.Run(name, c.test)
	}
}

func TestTheCostIsExactOrUnknown(t *testing.T) {
	const file = defaults + `servers: {web: {count: 3, backups: true}}, volumes: {data: {size: 11}}`
	inWorld(t, sim.Options{}, func(w world) {
		w.cloud.Add(sim.ServerType{Name: "cx23", MonthlyPrice: 1.2875})
		plan, err := w.start().plan(file, up)
		bed.Must(w, err)
		bed.Equal(w, "3 * (1.2875 * 1.2 + 0.50) + 11 * 0.044, rounded once", plan.Cost, stage.Totals{Currency: "EUR", Before: "0.00", After: "6.62"})

		plan, err = w.start().plan(`load_balancers: {lb: {load_balancer_type: lb11, network_zone: eu-central}}`, up)
		bed.Must(w, err)
		bed.Equal(w, "the cost where Hetzner will choose the location", plan.Cost.After, "unknown")
	})
	for _, kind := range []sim.FaultKind{sim.APIError, sim.Hang, sim.Truncate} {
		inWorld(t, sim.Options{}, func(w world) {
			w.cloud.Inject(sim.Fault{Kind: kind, Method: http.MethodGet, Path: "/pricing", Times: -1})
			report, err := w.converge(file, up)
			bed.Must(w, err)
			bed.Equal(w, fmt.Sprint("the cost after ", kind), report.Cost.After, "unknown")
			bed.Equal(w, "what was made", len(lines(report)), 4)
		})
	}
}

func TestAPlanWithNothingToDoListsEachKindOnce(t *testing.T) {
	inWorld(t, sim.Options{}, func(w world) {
		large := strings.Replace(shop, "web: {count: 2, placement_group: spread,", "web: {count: 48,", 1)
		large = strings.NewReplacer("lb11", "lb21", "logs: {size: 10, server: old}", "logs: {size: 10, for_each: web}").Replace(large)
		w.must(large, up)
		w.cloud.ClearRequests()
		_, err := w.start().plan(large, up)
		bed.Must(w, err)
		if requests := w.cloud.Requests(); len(requests) > 15 {
			w.Errorf("%d requests for 50 servers: %v", len(requests), requests)
		}
	})
}

func TestThePlansIDChangesWithWhatItWouldDo(t *testing.T) {
	inWorld(t, sim.Options{}, func(w world) {
		w.must(webInLan, up)
		id := func(keys string) string {
			plan, err := w.start().plan(defaults+lan+`servers: {web: {private_networks: main}, `+keys+`}`, up)
			bed.Must(w, err)
			return plan.Plan
		}
		seen := map[string]string{}
		for _, keys := range []string{"a: {}", "b: {}", "a: {count: 2}", "a: {user_data: x}", "a: {user_data: y}", "a: {labels: {x: y}}", "a: {location: hel1}", "a: {image: debian-12}"} {
			if bed.Equal(w, "the id of the same plan", id(keys), id(keys)); seen[id(keys)] != "" {
				w.Errorf("%s and %s have the same id", seen[id(keys)], keys)
			}
			seen[id(keys)] = keys
		}
		w.cloud.Add(sim.Server{Name: "other", Labels: map[string]string{"stage": "dev"}}, sim.ServerType{Name: "cx23", MonthlyPrice: 9})
		bed.Equal(w, "the plan after a change of prices and of what is not ours", seen[id("a: {}")], "a: {}")
	})
}
