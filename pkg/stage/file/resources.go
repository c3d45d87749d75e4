package file

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/sshkey"
	"github.com/hstage/hstage/pkg/suggest"
	"github.com/hstage/hstage/pkg/textfile"
)

// Resource is one thing that the file describes, with its variables filled in.
type Resource struct {
	Kind        string // as Hetzner spells it
	Entry, Path string // its key in the file, and where that is
	Index       int    // its number in a group, or 0
	Key, OldKey string // with that number
	Name        string
	Labels      map[string]string // the user's; nil if none are stated
	DNSPtr      string

	// Settings is its entry's type, but for a Member, and a sshkey.Key.
	Settings any

	layers []string // the paths that its keys come from, the most particular first
}

// Numbered returns the key of a group's member.
func Numbered(key string, index int) string {
	if index == 0 || key == "" {
		return key
	}
	return key + "-" + strconv.Itoa(index)
}

// Resources lists what the file describes, by kind and in the file's order, and records its problems.
func (f *File) Resources() (all []*Resource) {
	l := newLister(f)
	list(l, hetzner.SSHKeys.Name, f.SSHKeys, func(r Resource, e SSHKey) { l.add(r, e.Common, "", l.publicKey(r, e)) })
	list(l, hetzner.Networks.Name, f.Networks, func(r Resource, e Network) { l.add(r, e.Common, "", e) })
	list(l, hetzner.Firewalls.Name, f.Firewalls, func(r Resource, e Firewall) { l.add(r, e.Common, "", e) })
	list(l, hetzner.PlacementGroups.Name, f.PlacementGroups, func(r Resource, e PlacementGroup) { l.add(r, e.Common, "", e) })
	list(l, hetzner.Servers.Name, f.Servers, l.addGroup)
	list(l, hetzner.Volumes.Name, f.Volumes, func(r Resource, e Volume) { l.addTied(r, e.Common, e.Tie, "", e) })
	list(l, hetzner.PrimaryIPs.Name, f.PrimaryIPs, func(r Resource, e PrimaryIP) { l.addTied(r, e.Common, e.Tie, e.DNSPtr, e) })
	list(l, hetzner.FloatingIPs.Name, f.FloatingIPs, func(r Resource, e FloatingIP) { l.addTied(r, e.Common, e.Tie, e.DNSPtr, e) })
	list(l, hetzner.LoadBalancers.Name, f.LoadBalancers, func(r Resource, e LoadBalancer) { l.add(r, e.Common, e.DNSPtr, e) })
	if !f.HasResources() && !f.HasCluster() && f.Err() == nil {
		f.source.Errorf("", "the file describes no resource; to delete all of stage %s, take it down", f.Stage)
	}
	return l.all
}

type lister struct {
	*File
	all         []*Resource
	added       int
	full        bool
	keys, names map[[2]string]*Resource           // by kind, and key or name
	read        map[string]func() (string, error) // files, by path
}

func newLister(f *File) *lister {
	return &lister{File: f, read: map[string]func() (string, error){}, keys: map[[2]string]*Resource{}, names: map[[2]string]*Resource{}}
}

// list calls add for each entry of a kind, in the file's order.
func list[T any](l *lister, kind string, entries map[string]T, add func(Resource, T)) {
	path := func(key string) string { return config.Join(kind+"s", key) }
	for _, key := range slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(cmp.Compare(l.source.Line(path(a)), l.source.Line(path(b))), cmp.Compare(a, b))
	}) {
		add(Resource{Kind: kind, Entry: key, Path: path(key), layers: []string{path(key)}}, entries[key])
	}
}

const (
	maxResources    = 10_000
	maxReferredFile = 128 << 10 // user data at its limit, in UTF-16
)

func (l *lister) add(r Resource, common Common, pointer string, settings any) {
	if l.added++; l.added > maxResources {
		l.full = true
		l.source.Errorf("", "the file describes more than the limit of %d resources", maxResources)
		return
	}
	r.Key, r.OldKey, r.Settings = Numbered(r.Entry, r.Index), Numbered(common.RenamedFrom, r.Index), settings
	r.Name = cmp.Or(l.Expand(&r, "name", common.Name), l.Stage+"-"+r.Key)
	r.DNSPtr = l.Expand(&r, "dns_ptr", pointer)
	if l.Labels != nil || common.Labels != nil {
		r.Labels = map[string]string{}
		l.addLabels(&r, l.Labels, func(key string) string { return config.Join("labels", key) })
		l.addLabels(&r, common.Labels, func(key string) string { return l.PathOf(&r, config.Join("labels", key)) })
	}
	key, name, old := [2]string{r.Kind, r.Key}, [2]string{r.Kind, r.Name}, [2]string{r.Kind, r.OldKey}
	switch {
	case r.Entry == "" || hetzner.CheckLabel("key", r.Key) != nil:
		l.Errorf(r.Path, "a key must have at most 63 letters, digits and -_. and begin and end with a letter or digit")
	case l.keys[key] != nil:
		l.Errorf(r.Path, "%s has the key %s too, or was renamed from it", l.keys[key].Path, r.Key)
	case l.keys[old] != nil:
		l.Errorf(l.PathOf(&r, "renamed_from"), "%s still has the key %s, or was renamed from it too", l.keys[old].Path, common.RenamedFrom)
	case l.names[name] != nil && l.names[name].Entry == r.Entry:
		l.Errorf(l.PathOf(&r, "name"), "several would be named %q; put ${index} into the name", r.Name)
	case l.names[name] != nil:
		l.Errorf(l.PathOf(&r, "name"), "%s is named %q too", l.names[name].Path, r.Name)
	default:
		l.all, l.keys[key], l.names[name] = append(l.all, &r), &r, &r
		if r.OldKey != "" {
			l.keys[old] = &r
		}
	}
}

func (l *lister) addLabels(r *Resource, labels map[string]string, path func(key string) string) {
	for key, text := range labels {
		value := l.expand(r, path(key), text)
		switch err := hetzner.CheckLabel(key, value); {
		case strings.HasPrefix(key, hetzner.OwnPrefix):
			l.Errorf(path(key), "hstage sets the labels that begin with %s itself", hetzner.OwnPrefix)
		case key == "stage" && value != l.Stage:
			l.Errorf(path(key), "the label stage is always the stage's name")
		case err != nil:
			l.Errorf(path(key), "%v", err)
		default:
			r.Labels[key] = value
		}
	}
}

func (l *lister) addTied(r Resource, common Common, tie Tie, pointer string, settings any) {
	group, known := l.Servers[tie.ForEach]
	switch path := l.PathOf(&r, "for_each"); {
	case tie.ForEach == "":
		l.add(r, common, pointer, settings)
	case tie.Server != nil:
		l.Errorf(path, "give server or for_each, not both")
	case !known:
		l.Errorf(path, "the file has no group of servers %q%s", tie.ForEach, suggest.Hint(tie.ForEach, slices.Sorted(maps.Keys(l.Servers))))
	default:
		for r.Index = 1; r.Index <= l.count(group) && !l.full; r.Index++ {
			l.add(r, common, pointer, settings)
		}
	}
}

// textOf returns what the file holds that one of a resource's keys names.
func (l *lister) textOf(r *Resource, key, path string) (text string, ok bool) {
	if l.read[path] == nil {
		l.read[path] = sync.OnceValues(func() (string, error) {
			content, err := textfile.ReadFile(l.source.Resolve(path), maxReferredFile)
			return string(content), err
		})
	}
	text, err := l.read[path]()
	if err != nil {
		l.Errorf(l.PathOf(r, key), "%v", err)
	}
	return text, err == nil
}

// publicKey returns the zero Key after a problem.
func (l *lister) publicKey(r Resource, e SSHKey) sshkey.Key {
	text, key, ok := e.PublicKey, "public_key", true
	switch {
	case (e.PublicKey == "") == (e.PublicKeyFile == ""):
		l.source.Errorf(cmp.Or(l.first(r.Path+".public_key"), r.Path+".public_key_file"), "%s: give one of public_key and public_key_file", r.Path)
		return sshkey.Key{}
	case strings.Contains(e.PublicKeyFile, "\n"): // it is not quoted, as it may be a private key
		l.Errorf(l.PathOf(&r, "public_key_file"), "this must be a path; the key itself goes under public_key")
		return sshkey.Key{}
	case e.PublicKeyFile != "":
		key = "public_key_file"
		text, ok = l.textOf(&r, key, e.PublicKeyFile)
	}
	parsed, err := sshkey.Parse(text)
	if ok && err != nil {
		l.Errorf(l.PathOf(&r, key), "%v", err)
	}
	return parsed
}
