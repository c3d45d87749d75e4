package sim_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hstage/hstage/pkg/hetzner/sim"
)

const day = 24 * time.Hour

func TestCreationTakesTimeAndLocks(t *testing.T) {
	a := start(t, sim.Options{ActionTime: 10 * time.Second, ActionTimes: map[string]time.Duration{"create_server": time.Minute}}, sim.Network{Name: "net"})
	got := a.ok(create("web", `"networks": [$net]`), "server.status=initializing", "server.private_net.#=0",
		"action.command=create_server", "next_actions.*.command=attach_to_network,start_server")
	poll := "GET /actions?id=" + got.get("action.id") + "&id=" + got.get("next_actions.1.id")

	a.pass(30 * time.Second)
	a.ok(poll, "actions.*.status=running,running", "actions.*.progress=50,0", "actions.0.finished=null")
	a.refused("locked", "DELETE /servers/$web")
	a.pass(30 * time.Second)
	a.ok(poll, "actions.*.status=success,running", "actions.0.finished=2026-12-01T12:01:00Z")
	a.ok("GET /servers/$web", "server.status=starting", "server.locked=false")
	a.ok("GET /servers/$web/actions?status=running", "actions.*.command=attach_to_network,start_server")
	a.refused("locked", act("web", "enable_backup"))
	a.pass(10 * time.Second)
	a.ok("GET /servers/$web", "server.status=running", "server.private_net.0.ip=10.0.0.2")

	a.ok(act("web", "enable_backup"))
	a.ok("GET /servers/$web", "server.backup_window=null")
	a.pass(10 * time.Second)
	a.ok("GET /servers/$web", "server.backup_window=22-02")
}

func TestCreateTiesEverything(t *testing.T) {
	a := start(t, sim.Options{}, sim.SSHKey{Name: "ops"}, sim.Firewall{Name: "wall"}, sim.PlacementGroup{Name: "spread"},
		sim.Volume{Name: "data", Location: "hel1"}, sim.PrimaryIP{Name: "v4", IP: "192.0.2.7", Location: "hel1"})
	a.ok(create("web", `"server_type": "cax11", "ssh_keys": [$ops], "firewalls": [{"firewall": $wall}], "placement_group": $spread, "volumes": [$data],
		"public_net": {"ipv4": $v4, "enable_ipv6": false}, "user_data": "#!/bin/sh", "start_after_create": false`), "root_password=null")
	a.ok("GET /servers/$web", "server.status=off", "server.location.name=hel1", "server.image.architecture=arm", "server.volumes.*=$data",
		"server.public_net.ipv4.ip=192.0.2.7", "server.public_net.ipv6=null", "server.public_net.firewalls.*.id=$wall", "server.placement_group.name=spread")
	want := sim.ServerDetails{UserData: "#!/bin/sh", SSHKeys: []string{"ops"}, Actions: []string{"create_server", "attach_volume"}}
	if diff := cmp.Diff(want, a.details("web")); diff != "" {
		t.Error(diff)
	}
	if password := a.ok(create("db", "")).get("root_password"); len(password) < 16 || password != a.details("db").RootPassword {
		t.Errorf("a server without keys got the password %q", password)
	}
}

func TestCreateRefusals(t *testing.T) {
	a := start(t, sim.Options{ServerLimit: 3}, sim.PrimaryIP{Name: "used"}, sim.PrimaryIP{Name: "v6", Type: "ipv6"}, sim.Volume{Name: "data"},
		sim.Server{Name: "taken", IPv4: "used"}, sim.Network{Name: "net"}, sim.Network{Name: "twin"}, sim.Network{Name: "far", Zone: "us-east"},
		sim.ServerType{Name: "cx33", SoldOut: []string{"fsn1"}}, sim.Image{Name: "huge-1", DiskSize: 80}, sim.Image{Name: "half-1", Status: "creating"})
	for fields, want := range map[string]string{
		`"name": "taken"`: "uniqueness_error",
		`"name": "web_1"`: "invalid_input:name",
		`"name": ""`:      "invalid_input:name",
		`"name": "` + strings.Repeat("a", 64) + `"`:           "invalid_input:name",
		`"user_data": "` + strings.Repeat("é", 16<<10) + `!"`: "invalid_input:user_data",

		`"labels": {"shard": 1}`:    "invalid_input:labels",
		`"labels": {"shard": null}`: "invalid_input:labels",
		`"labels": {"a b": "c"}`:    "invalid_input:labels",
		`"backups": true`:           "invalid_input:backups",
		`"datacenter": "fsn1-dc14"`: "invalid_input:datacenter",
		`"networks": ["net"]`:       "invalid_input:networks",
		`"server_type": "cx99"`:     "invalid_input:server_type",
		`"location": "mars"`:        "invalid_input:location",
		`"location": "ash"`:         "invalid_input:server_type",
		`"image": "plan9"`:          "invalid_input:image",
		`"image": 5002`:             "invalid_input:image",
		`"image": "huge-1"`:         "invalid_input:image",
		`"image": "half-1"`:         "invalid_input:image",
		`"ssh_keys": ["nobody"]`:    "not_found",
		`"networks": [7]`:           "not_found",
		`"placement_group": $net`:   "not_found",
		`"networks": [$net, $net]`:  "invalid_input:networks",
		`"networks": [$net, $twin]`: "networks_overlap",
		`"networks": [$far]`:        "no_subnet_available",

		`"server_type": "cx33", "location": "fsn1"`:                  "resource_unavailable",
		`"volumes": [$data], "location": "hel1"`:                     "invalid_input:volumes",
		`"public_net": {"ipv4": $used}`:                              "primary_ip_assigned",
		`"public_net": {"ipv4": $v6}`:                                "primary_ip_version_mismatch",
		`"public_net": {"ipv6": $v6}, "location": "hel1"`:            "primary_ip_datacenter_mismatch",
		`"public_net": {"ipv6": $v6, "enable_ipv6": false}`:          "invalid_input:public_net",
		`"public_net": {"enable_ipv4": false, "enable_ipv6": false}`: "invalid_input:public_net",
	} {
		a.refused(want, create("web", fields))
	}
	a.ok(create("one", `"user_data": "`+strings.Repeat("é", 16<<10)+`"`))
	a.ok(create("two", `"server_type": "cx33"`), "server.location.name=nbg1")
	a.refused("resource_limit_exceeded", create("three", ""))
}

func TestDatacenters(t *testing.T) {
	a := start(t, sim.Options{Datacenters: true})
	a.ok("GET /datacenters?name=hel1-dc2", "datacenters.*.id=3")
	a.ok(create("web", `"datacenter": 4`), "server.location.name=fsn1")
	a.refused("invalid_input:datacenter", create("db", `"datacenter": "fsn1-dc14", "location": "fsn1"`))
}

func TestUpdate(t *testing.T) {
	a := start(t, sim.Options{}, sim.Server{Name: "web", Labels: map[string]string{"a": "1"}}, sim.Server{Name: "db"}, sim.Server{Name: "barred", Locked: true})
	a.refused("uniqueness_error", `PUT /servers/$web {"name": "db", "labels": {}}`)
	a.refused("invalid_input:labels", `PUT /servers/$web {"name": "www", "labels": {"hetzner.cloud/x": ""}}`)
	a.ok(`PUT /servers/$web {"name": "www"}`, "server.labels=map[a:1]", "action=absent")
	a.ok(`PUT /servers/$web {"name": "www", "labels": {"b": ""}}`, "server.labels=map[b:]")
	a.ok(create("web", ""))

	a.ok("GET /servers/$barred", "server.locked=true")
	a.refused("locked", `PUT /servers/$barred {"name": "free"}`)
	a.refused("locked", act("barred", "poweroff"))
}

func TestPower(t *testing.T) {
	a := start(t, sim.Options{ShutdownTime: 5 * time.Second}, sim.Server{Name: "web"}, sim.Server{Name: "deaf", IgnoresShutdown: true},
		sim.Server{Name: "bare", Status: "off", IPv4: sim.None, IPv6: sim.None})
	a.ok("GET /actions/"+a.ok(act("web", "shutdown")).get("action.id"), "action.status=success")
	a.ok(act("deaf", "shutdown"))
	a.ok("GET /servers", "servers.*.status=running,running,off")
	a.pass(5 * time.Second)
	a.ok("GET /servers", "servers.*.status=off,running,off")
	a.ok(act("deaf", "poweroff"))
	a.ok(act("web", "poweron"))
	a.ok(act("web", "reboot"))
	a.ok(act("web", "reboot"))
	a.refused("invalid_input:server", act("bare", "poweron"))
	a.ok("GET /servers", "servers.*.status=running,off,off")
	if web, deaf := a.details("web"), a.details("deaf"); web.Boots != 3 || web.PowerCuts != 0 || deaf.PowerCuts != 1 {
		t.Errorf("web: %+v\ndeaf: %+v", web, deaf)
	}

	a.ok(act("web", "shutdown"))
	a.ok(act("web", "reset"))
	a.pass(time.Minute)
	a.ok("GET /servers/$web", "server.status=running") // the signal was for the system before the reset
}

func resize(to string, upgradeDisk bool) string {
	return act("web", "change_type", fmt.Sprintf(`{"server_type": %q, "upgrade_disk": %t}`, to, upgradeDisk))
}

func TestResize(t *testing.T) {
	a := start(t, sim.Options{}, sim.Server{Name: "web"}, sim.ServerType{Name: "ceph", StorageType: "network"},
		sim.ServerType{Name: "cx43", Deprecated: epoch}, sim.ServerType{Name: "cx53", SoldOut: []string{"fsn1"}})
	a.refused("server_not_stopped", resize("cx33", false))
	a.ok(act("web", "shutdown"))
	a.refused("invalid_input:upgrade_disk", act("web", "change_type", `{"server_type": "cx33"}`))
	for _, unfit := range []string{"cax21", "ceph", "cx43", "cpx21"} {
		a.refused("invalid_server_type", resize(unfit, false))
	}
	a.refused("resource_unavailable", resize("cx53", false))
	a.ok(resize("cx33", false))
	a.ok("GET /servers/$web", "server.status=running", "server.server_type.disk=80", "server.primary_disk_size=40")

	a = start(t, sim.Options{ResizeLeavesOff: true, ArchitectureCode: "unsupported_error"}, sim.Server{Name: "web", Status: "off"})
	a.refused("unsupported_error", resize("cax21", false))
	a.ok(resize("cx33", false))
	a.ok(resize("cx23", false))
	a.ok(resize("cx33", true))
	a.refused("invalid_server_type", resize("cx23", false))
	a.ok("GET /servers/$web", "server.status=off", "server.primary_disk_size=80")
}

func TestRebuild(t *testing.T) {
	for want, opts := range map[string]sim.Options{"running,running": {}, "running,off": {RebuildKeepsPower: true}, "off,off": {RebuildLeavesOff: true}} {
		a := start(t, opts, sim.SSHKey{Name: "ops"}, sim.Server{Name: "web", UserData: "old"}, sim.Server{Name: "db", UserData: "old", Status: "off", SSHKeys: []string{"ops"}})
		a.refused("invalid_input:ssh_keys", act("web", "rebuild", `{"image": "rocky-9", "ssh_keys": [$ops]}`))
		password := a.ok(act("web", "rebuild", `{"image": "rocky-9"}`)).get("root_password")
		a.ok(act("db", "rebuild", `{"image": "rocky-9", "user_data": "new"}`), "root_password=null")
		a.ok("GET /servers", "servers.*.status="+want, "servers.*.image.name=rocky-9,rocky-9")
		if web, db := a.details("web"), a.details("db"); web.UserData != "old" || web.RootPassword != password || db.UserData != "new" {
			t.Errorf("web: %+v\ndb: %+v", web, db)
		}
	}
}

func TestProtection(t *testing.T) {
	a := start(t, sim.Options{}, sim.Server{Name: "web"})
	a.refused("invalid_input:rebuild", act("web", "change_protection", `{"delete": true, "rebuild": false}`))
	a.refused("invalid_input:rebuild", act("web", "change_protection", `{"delete": true}`))
	a.ok(act("web", "change_protection", `{"delete": true, "rebuild": true}`))
	a.refused("protected", "DELETE /servers/$web")
	a.refused("protected", act("web", "rebuild", `{"image": "rocky-9"}`))
}

func TestRescueClearsItself(t *testing.T) {
	a := start(t, sim.Options{}, sim.SSHKey{Name: "ops"}, sim.Server{Name: "web"}, sim.Server{Name: "db", Rescue: true})
	a.refused("invalid_input:type", act("web", "enable_rescue", `{"type": "linux32"}`))
	a.refused("invalid_input:ssh_keys", act("web", "enable_rescue", `{"ssh_keys": ["ops"]}`))
	password := a.ok(act("web", "enable_rescue", `{"type": "linux64", "ssh_keys": [$ops]}`)).get("root_password")
	if diff := cmp.Diff(sim.ServerDetails{RescueKeys: []string{"ops"}, RootPassword: password, Actions: []string{"enable_rescue"}}, a.details("web")); diff != "" {
		t.Error(diff)
	}
	a.pass(59 * time.Minute)
	a.ok("GET /servers", "servers.*.rescue_enabled=true,true")
	a.ok(act("web", "reboot"))
	a.ok("GET /servers", "servers.*.rescue_enabled=false,true")
	a.pass(time.Minute)
	a.ok("GET /servers", "servers.*.rescue_enabled=false,false")
}

func TestBackupsGoWithTheirServer(t *testing.T) {
	a := start(t, sim.Options{}, sim.Server{Name: "web", Backups: true}, sim.Server{Name: "db", Backups: true})
	a.ok(act("web", "create_image", `{"type": "backup"}`))
	a.ok(act("db", "create_image", `{"type": "backup"}`))
	a.ok(act("db", "create_image"))
	a.ok("GET /images?bound_to=$web", "images.*.type=backup")
	a.ok(act("web", "disable_backup"))
	a.ok("GET /images?type=backup", "images.*.bound_to=$db")
	a.refused("service_error", act("web", "create_image", `{"type": "backup"}`))
	a.ok("DELETE /servers/$db")
	a.ok("GET /images?type=backup&type=snapshot", "images.*.type=snapshot")
}

func TestDeleteFreesWhatTheServerHeld(t *testing.T) {
	a := start(t, sim.Options{ActionTime: time.Second}, sim.Network{Name: "net"}, sim.Volume{Name: "data"}, sim.PrimaryIP{Name: "v4"}, sim.PlacementGroup{Name: "spread"},
		sim.Server{Name: "web", IPv4: "v4", Networks: in("net"), Volumes: []string{"data"}, PlacementGroup: "spread"})
	a.ok("DELETE /servers/$web", "action.command=delete_server")
	a.ok("GET /servers/$web", "server.status=deleting")
	a.refused("uniqueness_error", create("web", ""))
	a.pass(time.Second)
	a.refused("not_found", "DELETE /servers/$web")
	a.ok("GET /primary_ips", "primary_ips.*.name=v4", "primary_ips.0.assignee_type=unassigned", "primary_ips.0.assignee_id=null")
	a.ok("GET /volumes/$data", "volume.server=null")
	a.ok("GET /placement_groups/$spread", "placement_group.servers.#=0")
	a.add(sim.Server{Name: "db", Networks: in("net")})
	a.ok("GET /servers", "servers.*.private_net.0.ip=10.0.0.2")
}
