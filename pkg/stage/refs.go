package stage

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/suggest"
)

// ref returns how a Spec refers to an item: by id, which outlasts a rename, or by the name that it will get.
func (it *item) ref() string {
	if it.have != nil {
		return strconv.FormatInt(it.have.ID, 10)
	}
	return it.name
}

// find returns what the text of one of from's keys stands for: a key of the file, or else the name or id of
// something that exists, which comes as a foreign item. After a problem it returns nil.
func (b *builder) find(from *item, key, kind, text string) *item {
	text = b.file.Expand(from.want, key, text)
	if it := b.byKey[[2]string{kind, text}]; it != nil {
		return it
	}
	switch members := b.members[[2]string{kind, text}]; {
	case kind != servers && len(members) >= from.want.Index && len(members) > 0 && from.want.Index > 0:
		return members[from.want.Index-1] // each member has its own
	case len(members) == 1:
		return members[0]
	case len(members) > 1:
		from.problems.Add(key, fmt.Errorf("%s stands for %d %ss; name one, such as %s", text, len(members), hetzner.Words(kind), members[0].want.Key))
		return nil
	}
	if it := b.byName[[2]string{kind, text}]; it != nil {
		return it
	}
	at := slices.IndexFunc(b.entries[kind], func(e *hetzner.Entry) bool { return e.Name == text })
	if at < 0 {
		at = slices.IndexFunc(b.entries[kind], func(e *hetzner.Entry) bool { return e.ID == hetzner.ParseID(text) })
	}
	if at < 0 {
		b.reportMissing(from, key, kind, text)
		return nil
	}
	e := b.entries[kind][at]
	switch it := b.itemOf(kind, e.ID); {
	case it == nil && hasAutoDelete(e):
		from.problems.Add(key, fmt.Errorf("%s has auto_delete, so it would be deleted with this server; turn that off, or put it under primary_ips", e))
		return nil
	case it == nil:
		return &item{kind: kind, name: e.Name, have: e, foreign: true}
	case it.goes:
		from.problems.Add(key, fmt.Errorf("%s is this stage's and no longer in the file, so it would be deleted", e))
		return nil
	default:
		return it
	}
}

func (b *builder) reportMissing(from *item, key, kind, text string) {
	var known []string
	for _, it := range b.items {
		if it.kind == kind && it.want != nil {
			known = append(known, it.want.Entry, it.want.Key)
		}
	}
	for _, e := range b.entries[kind] {
		known = append(known, e.Name)
	}
	from.problems.Add(key, hetzner.Refuse(hcloud.ErrorCodeNotFound, "neither the file nor the project has the %s%s", hetzner.Title(kind, text), suggest.Hint(text, known)))
}

// refs is find for a list, and keeps nil apart from an empty one.
func (b *builder) refs(from *item, key, kind string, texts []string) []string {
	if texts == nil {
		return nil
	}
	refs := []string{}
	for i, text := range texts {
		if it := b.find(from, fmt.Sprintf("%s[%d]", key, i), kind, text); it != nil {
			refs = append(refs, it.ref())
		}
	}
	return refs
}

// optionalRef is find for a key that may be left out, or be "" for none.
func (b *builder) optionalRef(from *item, key, kind string, text *string) *string {
	if text == nil || *text == "" {
		return text
	}
	if it := b.find(from, key, kind, *text); it != nil {
		return new(it.ref())
	}
	return nil
}

// tied returns the server that the file gives a resource to, or nil.
func (b *builder) tied(it *item, tie file.Tie) *item {
	if tie.Server != nil && *tie.Server != "" {
		return b.find(it, "server", servers, *tie.Server)
	}
	return b.byKey[[2]string{servers, file.Numbered(tie.ForEach, it.want.Index)}]
}

// tieRef returns a Spec's reference for what tied has found.
func tieRef(tie file.Tie, server *item) *string {
	switch {
	case server != nil:
		return new(server.ref())
	case tie.Server != nil && *tie.Server == "":
		return tie.Server
	}
	return nil
}
