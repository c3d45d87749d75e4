package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/stage/owner"
)

// names gives the file's resources their keys, and spells references.
type names struct {
	stage   string
	project map[converge.Address]*hetzner.Entry
	items   map[string][]*item // by kind
	byID    map[converge.Address]*item
	taken   map[[2]string]bool // by kind: the keys of resources and of entries
	foreign []string           // what the file only refers to
}

// newNames lets what a stage file has made keep its key.
func newNames(stage string, all []*hetzner.Entry, chosen []*item) *names {
	n := &names{stage: stage, project: map[converge.Address]*hetzner.Entry{}, items: map[string][]*item{}, byID: map[converge.Address]*item{}, taken: map[[2]string]bool{}}
	for _, e := range all {
		n.project[owner.Address(e)] = e
	}
	for _, it := range chosen {
		n.items[it.Kind], n.byID[owner.Address(it.Entry)] = append(n.items[it.Kind], it), it
		if key := it.Labels[owner.KeyLabel]; key != "" && it.Labels[hetzner.StageLabel] == stage && n.take(it.Kind, key) {
			it.key = key
		}
		it.stem, it.number = n.split(it)
	}
	for _, items := range n.items {
		slices.SortStableFunc(items, func(a, b *item) int {
			return cmp.Or(cmp.Compare(a.stem, b.stem), cmp.Compare(a.number, b.number), cmp.Compare(a.Name, b.Name))
		})
	}
	return n
}

// take reports whether a key was free.
func (n *names) take(kind, key string) bool {
	free := !n.taken[[2]string{kind, key}]
	n.taken[[2]string{kind, key}] = true
	return free
}

func (n *names) giveKey(it *item) {
	wanted := keyFrom(it.Kind, n.short(it))
	for attempt, key := 2, wanted; it.key == ""; attempt, key = attempt+1, file.Numbered(wanted, attempt) {
		if n.take(it.Kind, key) {
			it.key = key
		}
	}
}

// short returns a name without the stage's prefix.
func (n *names) short(it *item) string { return strings.TrimPrefix(it.Name, n.stage+"-") }

var (
	notInKey = regexp.MustCompile(`[^\w]+`)
	// As in web-3, web03, web-3-data and web-3.example.com.
	numberedName = regexp.MustCompile(`^([^.]*?0*)([1-9]\d{0,8}|0)((?:-[^.\d]*)?(?:\..*)?)$`)
	letter       = regexp.MustCompile(`-[a-z]$`)
)

func keyFrom(kind, text string) string {
	const longest = 55 // a label's value has 63 characters, with a member's number
	key := strings.Trim(notInKey.ReplaceAllString(text, "-"), "-_")
	return cmp.Or(strings.TrimRight(key[:min(len(key), longest)], "-_"), kind)
}

// split goes by the key that a stage file has given, or else by the name.
func (n *names) split(it *item) (stem string, number int) {
	if stem, number = owner.SplitKey(it.key); number > 0 {
		return stem, number
	}
	stem = cmp.Or(it.key, n.short(it))
	if m := numberedName.FindStringSubmatch(stem); m != nil {
		number, _ = strconv.Atoi(m[2])
		stem = strings.TrimRight(m[1], "0") + m[3]
	}
	host, _, _ := strings.Cut(stem, ".")
	return keyFrom(it.Kind, letter.ReplaceAllString(host, "")), number
}

// A group is an entry of servers.
type group struct {
	key     string
	members []*item // by number
}

func (n *names) groupServers() (groups []*group) {
	servers, sizes, byKey := n.items[hetzner.Servers.Name], map[string]int{}, map[string]*group{}
	for _, it := range servers {
		sizes[it.stem]++
	}
	for _, it := range servers {
		key := it.stem
		if host, _, _ := strings.Cut(n.short(it), "."); sizes[key] == 1 && it.key == "" && !strings.HasSuffix(host, "-1") { // s3 is not the third s
			key, it.number = keyFrom(it.Kind, host), 0
		}
		if byKey[key] == nil {
			byKey[key] = &group{key: key}
			groups = append(groups, byKey[key])
		}
		it.group, byKey[key].members = byKey[key], append(byKey[key].members, it)
	}
	for _, g := range groups {
		g.fillGaps()
		n.take(hetzner.Servers.Name, g.key)
		for _, it := range g.members {
			it.key = file.Numbered(g.key, it.number)
			n.take(it.Kind, it.key)
		}
	}
	return groups
}

// fillGaps numbers the members from 1, since up would create one for a number that is missing. Each keeps its
// own number if it can, and first those that have it in their key.
func (g *group) fillGaps() {
	places := make([]*item, len(g.members))
	for _, hasKey := range []bool{true, false} {
		for _, it := range g.members {
			if at := it.number - 1; (it.key == file.Numbered(g.key, it.number)) == hasKey && at >= 0 && at < len(places) && places[at] == nil {
				places[at] = it
			}
		}
	}
	for _, it := range g.members {
		if !slices.Contains(places, it) {
			at := slices.Index(places, nil)
			places[at], it.number = it, at+1
		}
	}
	g.members = places
}

func hasVariable(text string) bool { return strings.Contains(text, "${") }

// name returns the setting for a name that is not the default.
func (n *names) name(it *item) mapping {
	switch {
	case hasVariable(it.Name) && it.Kind != hetzner.SSHKeys.Name:
		it.note("A name in this file cannot hold ${, so up renames %s.", it)
	case !hasVariable(it.Name) && it.Name != n.stage+"-"+it.key:
		return mapping{{key: "name", value: n.spell(it, 0)}}
	}
	return nil
}

// spell returns a name with ${stage}, and with ${index} in place of that number if it is not 0.
func (n *names) spell(it *item, index int) string {
	name := n.short(it)
	if m := numberedName.FindStringSubmatch(name); m != nil && index > 0 && m[2] == strconv.Itoa(index) {
		name = m[1] + "${index}" + m[3]
	}
	if n.short(it) != it.Name {
		return "${stage}-" + name
	}
	return name
}

// ref returns a resource's key. For one that the file lacks it is the name, or the id if the name would be misread.
func (n *names) ref(kind string, id int64) string {
	address := converge.Address{Kind: kind, ID: id}
	if it := n.byID[address]; it != nil {
		return it.key
	}
	e := n.project[address]
	if e != nil {
		n.foreign = append(n.foreign, e.String())
	}
	if e == nil || hasVariable(e.Name) || n.taken[[2]string{kind, e.Name}] {
		return strconv.FormatInt(id, 10)
	}
	return e.Name
}
