// Package server plans and changes Hetzner Cloud servers.
//
// Spec.Plan looks up the facts (observe.go), and a function for each topic adds its edits to a draft. The
// draft becomes steps around at most one stop (sequence.go). request.go turns an action into a converge.Change.
package server

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/network"
)

// State says whether a server exists, and what happens to its power.
type State string

// The states.
const (
	Present   State = "present"
	Created   State = "created"
	Started   State = "started"
	Stopped   State = "stopped"
	Restarted State = "restarted"
	Rebuild   State = "rebuild"
	Absent    State = "absent"
)

// These labels tell the run after a crash which way a server's power should be. Only their presence counts.
const (
	// ResumeLabel marks a server that has to be started.
	ResumeLabel = "hstage/resume"
	// HaltLabel marks a stopped server that a resize or a rebuild may start.
	HaltLabel = "hstage/halt"
)

// What a user can set to get past this package's errors and warnings.
const (
	AllowStop            converge.Remedy = "allow a stop"
	AllowPowerCut        converge.Remedy = "allow a power cut"
	AllowBackupLoss      converge.Remedy = "allow the loss of backups"
	AllowDeprecatedImage converge.Remedy = "allow a deprecated image"
	DeleteOldIP          converge.Remedy = "delete the IP that a server has given up"
	KeepAnInterface      converge.Remedy = "keep an interface"
	ChoosePower          converge.Remedy = "say which way the power should be"
)

// Spec is what one server should be. References are names or ids. A nil pointer, slice or map leaves
// that part of an existing server alone.
type Spec struct {
	ID    *int64
	Name  string
	State State

	Type                 string
	UpgradeDisk          bool
	Image                string
	AllowDeprecatedImage bool

	Location, Datacenter string
	Fallbacks            []string
	SSHKeys, Volumes     []string
	UserData             *string

	Labels         map[string]string
	Firewalls      []string
	Networks       []network.Attachment
	PlacementGroup *string
	IPv4, IPv6     PublicIP
	Backups        *bool
	Protected      *bool
	Rescue         bool

	AllowStop       bool
	AllowDataLoss   bool
	ShutdownTimeout *time.Duration // nil if the power may not be cut
	Turns           converge.Turns
	Ready           *Ready
	Peers           []string // the servers that must be Ready before this one is stopped; it may be among them
	// Replace makes a Rebuild one that the next run can finish, and leaves the server running. Its value is
	// the labels that the server gets beside hetzner.ReplacingLabel.
	Replace map[string]string

	KeepRescue      bool // leave the rescue system as it is, whatever Rescue says
	NoteUserData    bool // give a new server the UserDataLabel, and warn if an existing one's differs
	DirectFirewalls bool // apply each of Firewalls even where a label selector does already

	// For a plan that is made again during a run.
	isNew bool    // the run set out to create it
	peers []int64 // those of Peers that the first plan found
	since *int64  // its newest action when the first plan was made
}

// Title returns the server's name, or else its id.
func (s Spec) Title() string {
	if s.Name == "" && s.ID != nil {
		return fmt.Sprintf("id %d", *s.ID)
	}
	return s.Name
}

func (s Spec) String() string { return fmt.Sprintf("server %q", s.Title()) }

// The API no longer tells which location a datacenter's id stood for.
var datacenterIDs = map[string]string{"2": "nbg1", "3": "hel1", "4": "fsn1", "5": "ash"}

func (s Spec) datacenterLocation() string {
	name, _, _ := strings.Cut(s.Datacenter, "-")
	return cmp.Or(datacenterIDs[s.Datacenter], name)
}

// PreferredLocation returns where a new server is tried first, or "" for anywhere.
func (s Spec) PreferredLocation() string {
	return cmp.Or(append([]string{s.Location, s.datacenterLocation()}, s.Fallbacks...)...)
}

var families = []hcloud.PrimaryIPType{hcloud.PrimaryIPTypeIPv4, hcloud.PrimaryIPTypeIPv6}

func (s Spec) publicIP(family hcloud.PrimaryIPType) PublicIP {
	if family == hcloud.PrimaryIPTypeIPv4 {
		return s.IPv4
	}
	return s.IPv6
}

// PublicIP is what is said about one address family.
type PublicIP struct {
	Ref    *string
	Enable *bool
}

// None reports whether the server is to be without this family.
func (p PublicIP) None() bool { return is(p.Enable, false) || is(p.Ref, "") }

// named returns the primary IP that the server is to have, or "" if it is not a particular one.
func (p PublicIP) named() string {
	if p.None() || p.Ref == nil {
		return ""
	}
	return *p.Ref
}

// is reports whether an optional value is given, and is want.
func is[T comparable](value *T, want T) bool { return value != nil && *value == want }

// UserLabels returns a copy of labels without those that are only there during a change.
func UserLabels(labels map[string]string) map[string]string {
	theirs := map[string]string{}
	maps.Copy(theirs, labels)
	delete(theirs, ResumeLabel)
	delete(theirs, HaltLabel)
	return theirs
}

func hasLabel(server *hcloud.Server, label string) bool {
	_, ok := server.Labels[label]
	return ok
}

func checkName(name string) error {
	if !hetzner.IsHostName(name) {
		return hetzner.Invalid("name", "name %q is not a valid host name; use letters, digits, dashes and dots, with at most 63 between dots", name)
	}
	return nil
}
