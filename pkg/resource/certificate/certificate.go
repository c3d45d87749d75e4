// Package certificate plans TLS certificates, uploaded or issued by Hetzner. Only a name and labels can be changed.
package certificate

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// Spec is what one certificate should be.
type Spec struct {
	resource.Identity
	Managed         bool
	Domains         []string // of a managed one
	PEM, PrivateKey string   // of an uploaded one
}

type draft = resource.Draft[hcloud.Certificate]

// Plan plans the certificate.
func (s Spec) Plan(v *converge.View) (converge.Plan, error) {
	return resource.Plan(v, hetzner.Certificates, s.Identity, s)
}

// fingerprint is that of the first certificate in a text, or "".
func fingerprint(text string) string {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(block.Bytes)), " ", ":")
		}
	}
	return ""
}

// Create implements resource.Planner.
func (s Spec) Create(d *draft) {
	c := &hcloud.Certificate{Type: hcloud.CertificateTypeManaged, DomainNames: s.Domains}
	request := schema.CertificateCreateRequest{Name: s.Name, Labels: &c.Labels, DomainNames: s.Domains}
	for _, domain := range s.Domains {
		if s.Managed && !hetzner.IsHostName(strings.TrimPrefix(domain, "*.")) {
			d.Invalid("domain_names", "%q is not a domain name", domain)
		}
	}
	if !s.Managed {
		leaf := s.check(d)
		c.Type, c.Certificate, c.Fingerprint = hcloud.CertificateTypeUploaded, s.PEM, fingerprint(s.PEM)
		c.DomainNames, c.NotValidBefore, c.NotValidAfter = leaf.DNSNames, leaf.NotBefore, leaf.NotAfter
		request.Certificate, request.PrivateKey, request.DomainNames = s.PEM, s.PrivateKey, nil
	}
	request.Type = string(c.Type)
	d.Create(c, resource.Creation{Body: func() any { return request }})
}

// check returns the uploaded certificate, which is empty after a problem.
func (s Spec) check(d *draft) *x509.Certificate {
	pair, err := tls.X509KeyPair([]byte(s.PEM), []byte(s.PrivateKey))
	if err != nil {
		d.Invalid("certificate", "certificate and private_key are not a pair in PEM: %s", strings.TrimPrefix(err.Error(), "tls: "))
		return &x509.Certificate{}
	}
	for _, other := range hetzner.Certificates.All(d.View.View, nil) {
		if fingerprint(other.Certificate) == fingerprint(s.PEM) {
			d.Problem("certificate", hetzner.Refuse(hcloud.ErrorCodeUniquenessError, "the project has this certificate already, as %q", other.Name))
		}
	}
	return pair.Leaf
}

// Update implements resource.Planner.
func (s Spec) Update(d *draft) {
	switch status := cmp.Or(d.Now.Status, &hcloud.CertificateStatus{}); {
	case status.Issuance == hcloud.CertificateStatusTypePending:
		d.Problem("", converge.Busy{Reason: d.Entry().String() + " is still being issued"})
	case status.Issuance == hcloud.CertificateStatusTypeFailed:
		cause := cmp.Or(status.Error, &hcloud.Error{Code: hcloud.ErrorCodeServiceError})
		d.Problem("", resource.Recreate.For(hetzner.Refuse(cause.Code, "Hetzner could not issue %s: %s", d.Entry(), cause.Message)))
	case s.Managed:
		spell := func(domains []string) string { return strings.Join(resource.Texts(domains, strings.ToLower), ", ") }
		d.WarnIfOther("domains", spell(d.Now.DomainNames), spell(s.Domains))
	default:
		d.WarnIfOther("fingerprint", fingerprint(d.Now.Certificate), fingerprint(s.PEM))
	}
}

// Release implements resource.Planner.
func (Spec) Release(d *draft) {
	uses := func(s hcloud.LoadBalancerService) bool {
		return slices.ContainsFunc(s.HTTP.Certificates, func(c *hcloud.Certificate) bool { return c.ID == d.Now.ID })
	}
	users := converge.Holders(d.View, hetzner.LoadBalancers, func(b *hcloud.LoadBalancer) bool { return slices.ContainsFunc(b.Services, uses) })
	d.Refuse(resource.HoldersOf(hetzner.LoadBalancers, users...)...)
}

type outline struct {
	resource.Outline
	Type    hcloud.CertificateType `json:"type"`
	Domains []string               `json:"domain_names"`
}

// Outline implements resource.Planner.
func (Spec) Outline(d *draft, c *hcloud.Certificate) any {
	return outline{d.Outline(c), c.Type, c.DomainNames}
}
