package hetzner

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"sync"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/suggest"
)

var ownImages = url.Values{"type": {"system", "app"}, "include_deprecated": {"true"}}

// OwnImages returns Hetzner's own images. Once they are read, a name costs MatchImages no request.
func OwnImages(v *View) []*hcloud.Image { return Images.All(v, ownImages) }

// Snapshots returns those that match a valid label selector, or with "" all, newest first.
func Snapshots(v *View, selector string) []*hcloud.Image {
	snapshots := slices.Clone(Images.All(v, url.Values{"type": {"snapshot"}, "label_selector": {selector}}))
	slices.SortFunc(snapshots, func(a, b *hcloud.Image) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.ID, a.ID)) })
	return snapshots
}

// ImageMatch is what a reference to an image finds for one architecture.
type ImageMatch struct {
	// Images has the one with that id or name, even if it does not fit, or else the snapshots that fit, newest first.
	Images        []*hcloud.Image
	ByDescription bool
	Unfit         *hcloud.Image // without Images, a snapshot that matches but is unavailable or of another architecture
}

// MatchImages tries ref as an id, as one of Hetzner's names, as a label selector and as a snapshot's description.
// The first three are what the cluster autoscaler tries, in its order.
func MatchImages(v *View, ref string, architecture hcloud.Architecture) (match ImageMatch) {
	answered := v.Watch()
	image := Images.WithID(v, ParseID(ref))
	if image == nil && answered() {
		image = imageNamed(v, ref, architecture)
	}
	if image != nil {
		return ImageMatch{Images: []*hcloud.Image{image}}
	}
	consider := func(snapshot *hcloud.Image) {
		if snapshot.Architecture == architecture && snapshot.Status == hcloud.ImageStatusAvailable {
			match.Images = append(match.Images, snapshot)
		} else if match.Unfit == nil {
			match.Unfit = snapshot
		}
	}
	if _, err := ParseSelector(ref); err == nil && answered() {
		for _, snapshot := range Snapshots(v, ref) {
			consider(snapshot)
		}
	}
	if match.Images == nil && answered() {
		for _, snapshot := range Snapshots(v, "") {
			if snapshot.Description == ref {
				consider(snapshot)
			}
		}
		match.ByDescription = match.Images != nil
	}
	return match
}

// imageNamed returns one of another architecture if there is no better, for CheckImage to refuse by name.
func imageNamed(v *View, name string, architecture hcloud.Architecture) (found *hcloud.Image) {
	filter := url.Values{"name": {name}, "include_deprecated": {"true"}}
	if v.asked(Images.listKey(ownImages)) {
		filter = ownImages
	}
	for _, image := range Images.All(v, filter) {
		if image.Name == name && (found == nil || image.Architecture == architecture) {
			found = image
		}
	}
	return found
}

// FindImage returns the first of MatchImages, or why there is none. The results count only once v has answered.
func FindImage(v *View, ref string, architecture hcloud.Architecture) (*hcloud.Image, error) {
	answered := v.Watch()
	switch match := MatchImages(v, ref, architecture); {
	case !answered():
		return nil, nil
	case match.Images != nil:
		return match.Images[0], nil
	case match.Unfit != nil && architecture == "": // the server type is unknown, which has an error of its own
		return match.Unfit, nil
	case match.Unfit != nil:
		reason := string(match.Unfit.Status)
		if match.Unfit.Architecture != architecture {
			reason = "for " + string(match.Unfit.Architecture)
		}
		return nil, Invalid("image", "%q matches no available snapshot for %s; %s is %s", ref, architecture, ImageTitle(match.Unfit), reason)
	}
	var known []string
	for _, image := range slices.Concat(Images.All(v, url.Values{"type": {"system", "app"}}), Snapshots(v, "")) {
		known = append(known, cmp.Or(image.Name, image.Description))
	}
	hint := cmp.Or(suggest.Hint(ref, known), "; give a name, an id, or a snapshot's description or labels")
	return nil, Refuse(hcloud.ErrorCodeNotFound, "resource (image) does not exist: %s%s", ref, hint)
}

var systemImageName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(alma|centos|centos-stream|debian|fedora|opensuse|rocky|ubuntu)-[\d.]+$`)
})

// MayPickSnapshot reports whether it takes a lookup to tell if ref picks the image that a server has.
// That image is nil once it is deleted.
func MayPickSnapshot(ref string, has *hcloud.Image) bool {
	if has != nil && (has.Name != "" || has.ID == ParseID(ref)) {
		return false
	}
	return has != nil && has.Description == ref || ParseID(ref) == 0 && !systemImageName().MatchString(ref)
}
