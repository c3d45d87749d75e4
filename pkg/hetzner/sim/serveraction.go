package sim

import (
	"cmp"
	"time"
)

const rescueTime = time.Hour

func (p *Project) routeServerActions() {
	r, t := p.routes, &p.servers
	routeAction(r, t, "poweron", (*call).powerOn)
	routeAction(r, t, "poweroff", (*call).powerOff)
	routeAction(r, t, "shutdown", (*call).shutdown)
	routeAction(r, t, "reboot", (*call).reboot)
	routeAction(r, t, "reset", (*call).reset)
	routeAction(r, t, "change_type", (*call).changeType)
	routeAction(r, t, "rebuild", (*call).rebuild)
	routeAction(r, t, "change_protection", (*call).protectServer)
	routeAction(r, t, "enable_rescue", (*call).enableRescue)
	routeAction(r, t, "disable_rescue", (*call).disableRescue)
	routeAction(r, t, "enable_backup", (*call).enableBackup)
	routeAction(r, t, "disable_backup", (*call).disableBackup)
	routeAction(r, t, "create_image", (*call).createImage)
	routeAction(r, t, "reset_password", (*call).resetPassword)
	routeAction(r, t, "request_console", (*call).requestConsole)
	routeAction(r, t, "attach_iso", (*call).attachISO)
	routeAction(r, t, "detach_iso", (*call).detachISO)
	routeAction(r, t, "change_dns_ptr", (*call).changeServerPointer)
	routeAction(r, t, "attach_to_network", (*call).attachServer)
	routeAction(r, t, "detach_from_network", (*call).detachServer)
	routeAction(r, t, "change_alias_ips", (*call).changeAliasIPs)
	routeAction(r, t, "add_to_placement_group", (*call).joinPlacementGroup)
	routeAction(r, t, "remove_from_placement_group", (*call).leavePlacementGroup)
}

func (c *call) powerOn(s *server, _ nothing) (object, error) {
	if !s.hasInterface() {
		return nil, invalid("server", "needs a public or private interface to start")
	}
	if s.status == running {
		return c.act("start_server", s, nil)
	}
	return c.transition("start_server", s, "starting").then(s.boot).reply()
}

func (c *call) powerOff(s *server, _ nothing) (object, error) {
	if s.status == off {
		return c.act("stop_server", s, nil)
	}
	return c.transition("stop_server", s, "stopping").then(s.cutPower).reply()
}

func (s *server) cutPower() {
	if s.status != off {
		s.details.PowerCuts++
	}
	s.status = off
}

// shutdown only sends a signal. The server obeys later, if at all.
func (c *call) shutdown(s *server, _ nothing) (object, error) {
	a, boots := c.start("shutdown_server", s), s.details.Boots
	c.schedule(c.now, c.opts.ShutdownTime, func() {
		if !s.ignoresShutdown && s.details.Boots == boots && s.status != "deleting" && s.status != "rebuilding" {
			s.status = off
		}
	}).follow(a)
	return a.reply()
}

func (c *call) reboot(s *server, _ nothing) (object, error) {
	return c.act("reboot_server", s, func() {
		if s.status == running && !s.ignoresShutdown {
			s.boot()
		}
	})
}

func (c *call) reset(s *server, _ nothing) (object, error) {
	return c.act("reset_server", s, func() {
		s.cutPower()
		s.bootIfAble()
	})
}

func (s *server) bootIfAble() {
	if s.hasInterface() {
		s.boot()
	}
}

type changeTypeInput struct {
	ServerType  reference `json:"server_type"`
	UpgradeDisk *bool     `json:"upgrade_disk"`
}

func (c *call) changeType(s *server, in changeTypeInput) (object, error) {
	t, err := c.serverTypes.field("server_type", in.ServerType)
	if err != nil {
		return nil, err
	}
	if in.UpgradeDisk == nil {
		return nil, missing("upgrade_disk")
	}
	if err := cmp.Or(s.stopped(), c.checkResize(s, t)); err != nil {
		return nil, err
	}
	return c.transition("change_server_type", s, "migrating").then(func() {
		s.serverType, s.status = t, off
		if *in.UpgradeDisk {
			s.disk = t.Disk
		}
		if !c.opts.ResizeLeavesOff {
			s.bootIfAble()
		}
	}).reply()
}

func (c *call) checkResize(s *server, t *serverType) error {
	switch o := t.offerIn(s.location, c.now); {
	case t.Architecture != s.serverType.Architecture:
		return refuse(c.opts.ArchitectureCode, "server type has another architecture")
	case t.Disk < s.disk:
		return refuse("invalid_server_type", "server type has not enough disk space")
	case t.StorageType != s.serverType.StorageType:
		return refuse("invalid_server_type", "server type has another storage type")
	case o == nil:
		return refuse("invalid_server_type", "server type is not sold in this location")
	case o.Deprecation != nil:
		return refuse("invalid_server_type", "server type is deprecated")
	case o.soldOut:
		return refuse("resource_unavailable", "error during placement")
	}
	return nil
}

type rebuildInput struct {
	Image    reference
	UserData *string `json:"user_data"`
}

func (c *call) rebuild(s *server, in rebuildInput) (object, error) {
	if s.protected {
		return nil, refuse("protected", "server rebuild is protected")
	}
	i, err := c.findImage(in.Image, s.serverType.Architecture)
	if err != nil {
		return nil, err
	}
	userData := *cmp.Or(in.UserData, &s.details.UserData)
	if err := cmp.Or(i.installable(s.disk, c.now), checkUserData(userData)); err != nil {
		return nil, err
	}
	var password string
	if len(s.details.SSHKeys) == 0 {
		password = newPassword()
	}
	start := !c.opts.RebuildLeavesOff && (s.status != off || !c.opts.RebuildKeepsPower)
	a := c.transition("rebuild_server", s, "rebuilding").then(func() {
		s.image, s.status, s.details.UserData, s.details.RootPassword = i, off, userData, password
		if start {
			s.bootIfAble()
		}
	})
	return object{"action": a, "root_password": optional(password)}, nil
}

func (c *call) protectServer(s *server, in struct{ Delete, Rebuild *bool }) (object, error) {
	protected := *cmp.Or(in.Delete, &s.protected)
	if protected != *cmp.Or(in.Rebuild, &s.protected) {
		return nil, invalid("rebuild", "must have the same value as delete")
	}
	return c.act("change_protection", s, func() { s.protected = protected })
}

type rescueInput struct {
	Type    string
	SSHKeys []int64 `json:"ssh_keys"`
}

func (c *call) enableRescue(s *server, in rescueInput) (object, error) {
	keys, err := keyNames(c.Project, in.SSHKeys)
	if err = cmp.Or(oneOf("type", cmp.Or(in.Type, "linux64"), "linux64"), err); err != nil {
		return nil, err
	}
	a, password := c.start("enable_rescue", s), newPassword()
	a.then(func() {
		s.rescueUntil, s.details.RescueKeys, s.details.RootPassword = a.ends.Add(rescueTime), keys, password
	})
	return object{"action": a, "root_password": password}, nil
}

func (c *call) disableRescue(s *server, _ nothing) (object, error) {
	return c.act("disable_rescue", s, func() { s.rescueUntil = time.Time{} })
}

func (c *call) enableBackup(s *server, _ nothing) (object, error) {
	return c.act("enable_backup", s, func() { s.backups = true })
}

func (c *call) disableBackup(s *server, _ nothing) (object, error) {
	return c.act("disable_backup", s, func() {
		s.backups = false
		c.deleteBackups(s)
	})
}

func (c *call) resetPassword(s *server, _ nothing) (object, error) {
	if s.status != running {
		return nil, refuse("service_error", "server must be running")
	}
	password := newPassword()
	a := c.start("reset_password", s).then(func() { s.details.RootPassword = password })
	return object{"action": a, "root_password": password}, nil
}

func (c *call) requestConsole(s *server, _ nothing) (object, error) {
	return object{"action": c.start("request_console", s), "wss_url": "wss://console.invalid/", "password": newPassword()}, nil
}

func (c *call) attachISO(s *server, in struct{ ISO reference }) (object, error) {
	i, err := c.isos.field("iso", in.ISO)
	if err != nil {
		return nil, err
	}
	if i.Architecture != nil && *i.Architecture != s.serverType.Architecture {
		return nil, invalid("iso", "is for another architecture")
	}
	return c.act("attach_iso", s, func() { s.iso = i })
}

func (c *call) detachISO(s *server, _ nothing) (object, error) {
	return c.act("detach_iso", s, func() { s.iso = nil })
}

func (c *call) changeServerPointer(s *server, in pointerInput) (object, error) {
	var addresses []*address
	for _, ip := range s.addresses {
		addresses = append(addresses, &ip.address)
	}
	return c.changePointer(s, in, addresses...)
}
