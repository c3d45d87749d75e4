package file

import (
	"cmp"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/resource/server"
)

const maxCount = 1000

// Member is one server of a group, with the defaults and the group's keys under its own.
type Member struct {
	Server
	Serial int
	// Offset is what to add to its private addresses, which count up in a group.
	Offset int
	// DefaultFirewalls says that its firewalls are those of server_defaults.
	DefaultFirewalls bool
	Ready            *server.Ready
	Agent
}

func (l *lister) count(g Group) int {
	return min(*cmp.Or(g.Count, l.ServerDefaults.Count, new(1)), maxCount)
}

func (l *lister) addGroup(r Resource, g Group) {
	r.layers = append(r.layers, "server_defaults")
	count, serial := *cmp.Or(g.Count, l.ServerDefaults.Count, new(1)), *cmp.Or(g.Serial, l.ServerDefaults.Serial, new(1))
	if count < 0 || count > maxCount {
		l.Errorf(l.PathOf(&r, "count"), "a group has 0 to %d members, not %d", maxCount, count)
		return
	}
	if serial < 1 {
		l.Errorf(l.PathOf(&r, "serial"), "serial must be at least 1")
	}
	// A number beyond the count is no problem: a stage may have a smaller group.
	for number := range g.Members {
		if index, err := strconv.Atoi(number); err != nil || index < 1 || strconv.Itoa(index) != number {
			l.Errorf(r.Path+".members."+number, "a member goes by its number, from 1")
		}
	}
	shared := l.layer(r.Path, l.layer("server_defaults", Server{}, l.ServerDefaults.Server), g.Server)
	ready := l.ready(r.Path+".ready", g.Ready)
	l.checkAgent(r.Path, g)
	for index := 1; index <= count && !l.full; index++ {
		r, own := r, g.Members[strconv.Itoa(index)]
		r.Index, r.layers = index, append([]string{r.Path + ".members." + strconv.Itoa(index)}, r.layers...)
		m := Member{Server: l.layer(r.layers[0], shared, own), Serial: serial, DefaultFirewalls: own.Firewalls == nil && g.Firewalls == nil}
		if m.Ready, m.Agent = ready, g.Agent; g.Join {
			m.UserData, m.UserDataFile = nil, ""
		}
		if own.Networks == nil {
			m.Offset = index - 1
		}
		if own.Labels != nil && shared.Labels != nil {
			m.Labels = maps.Clone(shared.Labels)
			maps.Copy(m.Labels, own.Labels)
		}
		l.readUserData(&r, &m.Server)
		if g.Join && (own.UserData != nil || own.UserDataFile != "") {
			l.Errorf(r.layers[0], joinHasUserData)
		}
		l.add(r, Common{m.Naming, g.RenamedFrom}, m.DNSPtr, m)
	}
}

func (l *lister) ready(path string, given *Ready) *server.Ready {
	if given == nil {
		return nil
	}
	ready, err := server.NewReady(given.TCP, l.Fill(given.HTTP), given.Private, time.Duration(given.Timeout))
	if err != nil {
		l.Errorf(path, "%v", err)
	}
	return ready
}

const joinHasUserData = "join makes the user data; put commands and files under the autoscaler's nodes"

func (l *lister) checkAgent(path string, g Group) {
	switch {
	case !g.Join && (g.NodeLabels != nil || g.Taints != nil):
		l.Errorf(l.first(path+".node_labels", path+".taints"), "this needs join: true")
	case g.Join && !l.HasAutoscaler():
		l.Errorf(path+".join", "this takes its k3s settings from kubernetes.autoscaler, which the file lacks; that needs no pools")
	case g.Join && (g.UserData != nil || g.UserDataFile != ""):
		l.Errorf(l.first(path+".user_data", path+".user_data_file"), joinHasUserData)
	}
}

// layer returns base with the keys that top, which is at path, gives. Where two keys say the same thing, either replaces both.
func (l *lister) layer(path string, base, top Server) Server {
	if top.UserData != nil && top.UserDataFile != "" {
		l.Errorf(config.Join(path, "user_data_file"), "give user_data or user_data_file, not both")
	}
	if top.Location != "" && top.Datacenter != "" {
		l.Errorf(config.Join(path, "datacenter"), "give location or datacenter, not both")
	}
	if top.Protected != nil && top.RebuildProtected != nil && *top.Protected != *top.RebuildProtected {
		l.Errorf(config.Join(path, "rebuild_protection"), "delete_protection and rebuild_protection must have the same value")
	}
	if top.ShutdownTimeout != nil && *top.ShutdownTimeout < 0 {
		l.Errorf(config.Join(path, "shutdown_timeout"), "shutdown_timeout must be at least 0")
	}
	if top.UserData != nil || top.UserDataFile != "" {
		base.UserData, base.UserDataFile = nil, ""
	}
	if top.Location != "" || top.Datacenter != "" {
		base.Location, base.Datacenter = "", ""
	}
	top.Protected = cmp.Or(top.Protected, top.RebuildProtected)
	copyGiven(reflect.ValueOf(&base).Elem(), reflect.ValueOf(top))
	return base
}

func copyGiven(into, from reflect.Value) {
	for i := range from.NumField() {
		if field := from.Field(i); field.Kind() == reflect.Struct {
			copyGiven(into.Field(i), field)
		} else if !field.IsZero() {
			into.Field(i).Set(field)
		}
	}
}

func (l *lister) readUserData(r *Resource, s *Server) {
	if strings.Contains(s.UserDataFile, "\n") { // it is not quoted, as it may hold secrets
		l.Errorf(l.PathOf(r, "user_data_file"), "this must be a path; the text itself goes under user_data")
	} else if s.UserDataFile != "" {
		text, _ := l.textOf(r, "user_data_file", s.UserDataFile)
		s.UserData = &text
	}
}
