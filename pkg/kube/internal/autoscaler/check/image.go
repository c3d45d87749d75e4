package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/suggest"
)

// architectures has Kubernetes' name for each of Hetzner's.
var architectures = map[hcloud.Architecture]string{hcloud.ArchitectureX86: "amd64", hcloud.ArchitectureARM: "arm64"}

// kube-hetzner's snapshots for k3s and for RKE2 differ in this label alone, and only the former have k3s' SELinux policy.
const distroLabel = "kube-hetzner/k8s-distro"

func isForRKE2(image *hcloud.Image) bool { return image.Labels[distroLabel] == "rke2" }

// imageOf returns a pool's image for an architecture, and its key. It refuses an empty one, for which the
// autoscaler would take any snapshot.
func imageOf(f *findings, index int, architecture hcloud.Architecture) (key string, ref observe.ImageRef) {
	pool := f.file.Pools[index]
	key, images := "hetzner.image", f.file.ImageOf(pool)
	if pool.Image != (spec.Image{}) {
		key = spec.PoolKey(index, "image")
	}
	key += "." + architectures[architecture]
	if images.For(architecture) == "" && images != (spec.Image{}) {
		f.errorf(key, "no image for the architecture %s of pool %s (%s); set %s", architectures[architecture], pool.Name, pool.ServerType, key)
	}
	return key, observe.ImageRef{Text: images.For(architecture), Architecture: architecture}
}

func poolImage(f *findings, p *observe.Project, index int, serverType *hcloud.ServerType, unchanged bool) {
	key, ref := imageOf(f, index, serverType.Architecture)
	matches := p.Matches[ref].Images
	if ref.Text == "" {
		return
	}
	if len(matches) == 0 || matches[0].Architecture != ref.Architecture {
		missingImage(f, p, key, ref, f.file.Pools[index])
		return
	}
	image := matches[0]
	notice, ended := hetzner.ImageNotice(image, time.Now())
	switch err := hetzner.CheckImage(image, serverType, serverType.Disk); {
	case err != nil:
		f.errorf(key, "%v; choose another image or server type", err)
	case isForRKE2(image):
		f.errorf(key, "image %s is a snapshot for RKE2, which lacks k3s' SELinux policy; select one with %s=k3s", ref.Text, distroLabel)
	case slices.ContainsFunc(matches, isForRKE2) && !p.Matches[ref].ByDescription:
		f.errorf(key, "image %s also selects snapshots for RKE2, and the autoscaler takes whichever is newest; add %s=k3s to the selector", ref.Text, distroLabel)
	case notice != "":
		f.record(ended && !unchanged, key, "%s; choose a newer one", notice)
	case image.Type == hcloud.ImageTypeSystem && image.OSFlavor != "ubuntu" && image.OSFlavor != "debian":
		f.warnf(key, "the nodes' boot script is not made for image %s; use Ubuntu, Debian or a MicroOS snapshot", ref.Text)
	}
}

// unknownImage reports an image that exists for no architecture, for a pool whose architecture is not known.
func unknownImage(f *findings, p *observe.Project, index int) {
	pool := f.file.Pools[index]
	images := f.file.ImageOf(pool)
	for architecture := range architectures {
		if len(p.Matches[observe.ImageRef{Text: images.For(architecture), Architecture: architecture}].Images) > 0 {
			return
		}
	}
	if images.AMD64 != "" {
		key, ref := imageOf(f, index, hcloud.ArchitectureX86)
		missingImage(f, p, key, ref, pool)
	}
}

func missingImage(f *findings, p *observe.Project, key string, ref observe.ImageRef, pool spec.Pool) {
	wanted := architectures[ref.Architecture]
	for other, match := range p.Matches {
		if matches := match.Images; other.Text == ref.Text && len(matches) > 0 {
			f.errorf(key, "no image for the architecture %s of pool %s (%s): %s is for %s only; set %s to one that is",
				wanted, pool.Name, pool.ServerType, ref.Text, architectures[matches[0].Architecture], key)
			return
		}
	}
	var names []string
	for _, image := range p.Images {
		if image.Architecture == ref.Architecture && !image.IsDeprecated() {
			names = append(names, image.Name)
		}
	}
	f.errorf(key, "unknown image %q for %s%s", ref.Text, wanted,
		cmp.Or(suggest.Hint(ref.Text, names), "; give a name such as ubuntu-24.04, an id, or the description or labels of an available snapshot"))
}
