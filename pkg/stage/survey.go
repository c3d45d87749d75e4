package stage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/stage/expiry"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/stage/owner"
)

// The labels that say whose a resource is, beside hetzner.StageLabel.
const (
	keyLabel  = owner.KeyLabel
	holdLabel = hetzner.OwnPrefix + "hold"
	// leftByLabel marks what no file declared, and a run is about to delete: the IP that a server gives up, or
	// the volume that the cluster has attached to it. Once that tie is gone, nothing else shows that it is ours.
	leftByLabel = hetzner.OwnPrefix + "left-by"
)

// The kinds' names.
var (
	sshKeys, networks, firewalls = hetzner.SSHKeys.Name, hetzner.Networks.Name, hetzner.Firewalls.Name
	placementGroups, servers     = hetzner.PlacementGroups.Name, hetzner.Servers.Name
	volumes, primaryIPs          = hetzner.Volumes.Name, hetzner.PrimaryIPs.Name
	floatingIPs, loadBalancers   = hetzner.FloatingIPs.Name, hetzner.LoadBalancers.Name
)

var kinds = owner.Kinds

// deletionOrder is one that Hetzner accepts. An SSH key is never deleted.
var deletionOrder = []string{loadBalancers, servers, volumes, primaryIPs, floatingIPs, firewalls, placementGroups, networks}

// An item is one row of a plan: something that the file wants, that is to go, or that is only listed.
type item struct {
	kind, name string
	want       *file.Resource // nil unless the file has it
	have       *hetzner.Entry // nil if it does not exist

	goes      bool     // it is deleted, given the consent
	foreign   bool     // it is not the stage's, and its cost does not count
	untouched string   // why it is not even planned
	note      string   // advice for its row
	keys      []string // what --target finds it by
	problems  converge.Problems

	namedBy                []*item // the load balancers and floating IPs that the file gives a server
	successor, predecessor *item   // a server that moves, and the one that takes its place
	becomes                string  // the Node that a server which is replaced has to be
	replaced               bool    // the plan is limited to such items
}

func (it *item) String() string { return hetzner.Title(it.kind, it.name) }

func (it *item) held() bool { return it != nil && it.have != nil && isHeld(it.have) }

func isHeld(e *hetzner.Entry) bool {
	_, held := e.Labels[holdLabel]
	return held
}

func (it *item) address() converge.Address {
	if it.have != nil {
		return converge.Address{Kind: it.kind, ID: it.have.ID}
	}
	return converge.Address{Kind: it.kind, ID: converge.PlannedID(it.kind, it.name)}
}

// survey is a stage's items, as one reading of the project shows them.
type survey struct {
	Options
	file    *file.File
	view    *hetzner.View
	entries map[string][]*hetzner.Entry // all of the project, by kind

	items        []*item
	replacement  replacement
	halfReplaced map[string]*item // by group: a member whose replacement has begun
	newIPs       []*item          // the primary IPs that the file adds
	byID         map[converge.Address]*item
	byKey        map[[2]string]*item // those of the file, by kind and key
}

func newSurvey(v *hetzner.View, f *file.File, wanted []*file.Resource, opts Options) *survey {
	s := &survey{Options: opts, file: f, view: v, entries: map[string][]*hetzner.Entry{}, byID: map[converge.Address]*item{}, byKey: map[[2]string]*item{}}
	owned := map[[2]string][]*hetzner.Entry{}
	named := map[[2]string]*hetzner.Entry{}
	for name, kind := range kinds {
		s.entries[name] = kind.Entries(v)
		for _, e := range s.entries[name] {
			if key := [2]string{name, e.Labels[keyLabel]}; s.owns(e) && key[1] != "" {
				owned[key] = append(owned[key], e)
			}
			named[[2]string{name, e.Name}] = e
		}
	}
	for _, r := range wanted {
		it := &item{kind: r.Kind, name: r.Name, want: r, keys: []string{r.Key, r.Entry, r.Path}}
		s.items, s.byKey[[2]string{r.Kind, r.Key}] = append(s.items, it), it
		if candidates := slices.Concat(owned[[2]string{r.Kind, r.Key}], owned[[2]string{r.Kind, r.OldKey}]); len(candidates) > 0 && r.Kind != sshKeys {
			s.pair(it, candidates[max(0, slices.Index(candidates, named[[2]string{r.Kind, r.Name}]))])
		}
	}
	for _, it := range s.items {
		if e := named[[2]string{it.kind, it.name}]; e != nil && it.have == nil && it.kind != sshKeys {
			s.takeByName(it, e)
		}
	}
	for _, kind := range deletionOrder {
		for _, e := range s.entries[kind] {
			s.addUnwanted(e)
		}
	}
	s.suggestRenames()
	s.findUnfinished()
	return s
}

func (s *survey) owns(e *hetzner.Entry) bool { return e.Labels[hetzner.StageLabel] == s.file.Stage }

func (s *survey) itemOf(kind string, id int64) *item {
	return s.byID[converge.Address{Kind: kind, ID: id}]
}

func (s *survey) pair(it *item, e *hetzner.Entry) {
	it.have = e
	s.byID[it.address()] = it
}

// takeByName deals with what has the name that an item wants, but not its key.
func (s *survey) takeByName(it *item, e *hetzner.Entry) {
	switch other, stage := s.itemOf(e.Kind, e.ID), e.Labels[hetzner.StageLabel]; {
	case other != nil:
		it.problems.Add("name", fmt.Errorf("%s is still the name of %s; rename that in a run of its own", e, other.want.Path))
	case stage != "" && !s.owns(e):
		it.problems.Add("name", fmt.Errorf("%s exists, and belongs to stage %s", e, stage))
	case stage == "" && !s.Adopt:
		it.problems.Add("name", Adopt.For(fmt.Errorf("%s exists, and no stage file made it", e)))
	default:
		s.pair(it, e)
	}
}

// addUnwanted adds an item for something that the file does not have, if it concerns the stage.
func (s *survey) addUnwanted(e *hetzner.Entry) {
	key := e.Labels[keyLabel]
	entry, _ := owner.SplitKey(key)
	it := &item{kind: e.Kind, name: e.Name, keys: []string{key, entry}}
	twin := s.byKey[[2]string{e.Kind, key}]
	ip, _ := e.Record.(*hcloud.PrimaryIP)
	switch {
	case s.itemOf(e.Kind, e.ID) != nil:
		return
	case s.owns(e) && twin != nil && isBeingReplaced(e):
		it.untouched, it.predecessor, twin.successor = s.unfinished(twin), twin, it
	case s.owns(e) && twin != nil:
		it.untouched = fmt.Sprintf("it has the same %s label as %s; remove its labels, or delete it", keyLabel, twin.name)
	case s.owns(e) && key == "" && ip != nil && ip.AssigneeID != 0:
		return // its server has not given it up after all
	case s.owns(e):
		it.goes = true
	case s.Down && s.isMadeByItsCluster(e):
		it.goes = true
	case e.Labels[owner.PlainLabel] == s.file.Stage && (s.Down || !owner.MadeByCluster(e)):
		it.foreign, it.untouched = true, "it is labelled stage="+s.file.Stage+", but is not this stage file's"
	default:
		return
	}
	s.add(it, e)
}

func (s *survey) add(it *item, e *hetzner.Entry) {
	s.items = append(s.items, it)
	s.pair(it, e)
}

// suggestRenames pairs what goes with a like resource that is new.
func (s *survey) suggestRenames() {
	fresh := slices.DeleteFunc(slices.Clone(s.items), func(it *item) bool { return it.want == nil || it.have != nil })
	for _, old := range s.items {
		if !old.goes || old.have.Labels[keyLabel] == "" {
			continue
		}
		for i, it := range fresh {
			oldKey, numbered := strings.CutSuffix(old.have.Labels[keyLabel], strings.TrimPrefix(it.want.Key, it.want.Entry))
			if it.kind == old.kind && numbered && isLike(old.have.Record, it.want.Settings) {
				old.note = fmt.Sprintf("to keep it as %s, give %s renamed_from: %s", it.name, it.want.Path, oldKey)
				fresh = slices.Delete(fresh, i, i+1)
				break
			}
		}
	}
}

func isLike(record, settings any) bool {
	switch r := record.(type) {
	case *hcloud.Server:
		return hetzner.RefersTo(settings.(file.Member).Type, r.ServerType.ID, r.ServerType.Name)
	case *hcloud.Volume:
		return *cmp.Or(settings.(file.Volume).Size, new(0)) >= r.Size
	}
	return true
}

// labels returns what a wanted item is to have. Where the file states none, it keeps those that it has.
func (s *survey) labels(it *item) map[string]string {
	labels := map[string]string{}
	if it.have != nil {
		for key, value := range it.have.Labels {
			if it.want.Labels == nil && !strings.HasPrefix(key, hetzner.OwnPrefix) || strings.HasPrefix(key, owner.ControllerPrefix) {
				labels[key] = value
			}
		}
	}
	maps.Copy(labels, it.want.Labels)
	if it.have == nil && s.file.TTL > 0 && it.kind != sshKeys {
		labels[expiry.TTLLabel] = expiry.Spell(time.Duration(s.file.TTL))
	}
	labels[owner.PlainLabel], labels[hetzner.StageLabel], labels[keyLabel] = s.file.Stage, s.file.Stage, it.want.Key
	return labels
}
