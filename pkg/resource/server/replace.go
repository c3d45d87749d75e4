package server

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// A difference is one that only a new server, or a rebuild, can make up.
type difference struct{ what, rule string }

func differences(f facts) (all []difference) {
	if f.want.Moves(f.server) {
		all = append(all, difference{fmt.Sprintf("is in %s, not in %s", f.server.Location.Name, f.want.PreferredLocation()), "a location applies only at creation"})
	}
	if has, wanted := otherImage(f); wanted != "" {
		all = append(all, difference{fmt.Sprintf("has %s, not %s", has, wanted), "an image applies only at creation and in a rebuild"})
	}
	if f.want.NoteUserData && f.want.State != Rebuild && hasOtherUserData(f) {
		all = append(all, difference{"was made with other user data", "user data applies only at creation"})
	}
	return all
}

// Outdated says how a server differs in its location, its image or its user data.
func (s Spec) Outdated(v *hetzner.View, have *hcloud.Server) (reasons []string) {
	for _, d := range differences(facts{want: s, server: have, picked: pickedSnapshot(v, s.Image, have)}) {
		reasons = append(reasons, d.what)
	}
	return reasons
}

// Locations returns those that the server may be in, or none for any.
func (s Spec) Locations() []string {
	return slices.DeleteFunc(append([]string{cmp.Or(s.Location, s.datacenterLocation())}, s.Fallbacks...), func(ref string) bool { return ref == "" })
}

// Moves reports whether a server is in none of them.
func (s Spec) Moves(have *hcloud.Server) bool {
	return len(s.Locations()) > 0 && !slices.ContainsFunc(s.Locations(), func(ref string) bool { return hetzner.RefersTo(ref, have.Location.ID, have.Location.Name) })
}

// pickedSnapshot returns the snapshot that a selector or a description stands for now, or nil.
func pickedSnapshot(v *hetzner.View, ref string, have *hcloud.Server) *hcloud.Image {
	if ref == "" || !hetzner.MayPickSnapshot(ref, have.Image) {
		return nil
	}
	if found := hetzner.MatchImages(v, ref, have.ServerType.Architecture).Images; found != nil && found[0].Name == "" {
		return found[0]
	}
	return nil
}

// otherImage spells the server's image and the wanted one, if they are known to differ.
func otherImage(f facts) (has, wanted string) {
	ref, image := f.want.Image, f.server.Image
	if has = "an image that was deleted"; image != nil {
		has = "the image " + hetzner.ImageTitle(image)
	}
	switch {
	case ref == "" || f.want.State == Rebuild:
	case f.picked != nil:
		if image == nil || image.ID != f.picked.ID {
			return has, fmt.Sprintf("%s, which %q picks now", hetzner.ImageTitle(f.picked), ref)
		}
	case image == nil, image.IsDeleted() && hetzner.MayPickSnapshot(ref, image): // there is none to get instead
	case !hetzner.RefersTo(ref, image.ID, image.Name):
		return has, ref
	}
	return "", ""
}

// isReplaced reports whether the rebuild that hetzner.ReplacingLabel announces has been made, with what is wanted now.
func isReplaced(f facts) bool {
	since, err := strconv.ParseInt(f.server.Labels[hetzner.ReplacingLabel], 10, 64)
	return f.want.Replace != nil && err == nil && f.history.did(since, commandRebuild) &&
		f.image != nil && f.server.Image != nil && f.server.Image.ID == f.image.ID && !hasOtherUserData(f)
}

// announceReplacement returns the step before a replacement's stop. The label of the user data is written early, since
// nothing else would show a later run what the rebuild was given.
func announceReplacement(f facts) converge.Step {
	labels := maps.Clone(f.want.Replace)
	if labels[hetzner.ReplacingLabel] = strconv.FormatInt(f.history.newest(), 10); f.want.UserData != nil {
		labels[UserDataLabel] = newUserDataLabel(f.want.UserData)
	}
	return resource.Mark{Kind: hetzner.Servers, Of: hetzner.Servers.Entry(f.server), Labels: labels}.Step()
}
