package module

import (
	"errors"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/certificate"
)

type certificateInfo struct {
	head
	Fingerprint *string  `json:"fingerprint" doc:"The SHA-256 fingerprint. This and the next three are null until it is issued."`
	Certificate *string  `json:"certificate" doc:"The chain, in PEM."`
	From        *string  `json:"not_valid_before" doc:"In ISO 8601."`
	Until       *string  `json:"not_valid_after" doc:"In ISO 8601."`
	Domains     []string `json:"domain_names" doc:"The names that it covers."`
}

func describeCertificate(_ *call, _ *hetzner.View, c *hcloud.Certificate) *certificateInfo {
	return &certificateInfo{
		headOf(hetzner.Certificates, c).head, convert.OrNil(c.Fingerprint), convert.OrNil(c.Certificate), isoTime(c.NotValidBefore), isoTime(c.NotValidAfter), append([]string{}, c.DomainNames...),
	}
}

type certificateResult struct {
	certificateInfo
	Type hcloud.CertificateType `json:"type" doc:"uploaded or managed."`
}

func certificateModule() module {
	spec := identified(
		withDefault("uploaded", text("type", "Hetzner issues and renews a `managed` one. The task waits for it.", "uploaded", "managed")),
		texts("domain_names", "Needed to create a managed one."),
		text("certificate", "Needed to upload one: the chain in PEM. One that exists is not replaced."),
		ansible.Option{Name: "private_key", Type: ansible.Str, NoLog: true, Doc: "Needed to upload one: its key in PEM."},
	)
	spec.RequiredIf = nameIfPresent
	return writer[hcloud.Certificate, certificateResult]{
		name: "certificate", summary: "Manage a TLS certificate for load balancers", spec: spec, kind: hetzner.Certificates,
		plan: whole(hetzner.Certificates, nil, planCertificate),
		result: func(c *call, v *hetzner.View, has *hcloud.Certificate) *certificateResult {
			return &certificateResult{*describeCertificate(c, v, has), has.Type}
		},
	}.module()
}

func planCertificate(c *call, v *converge.View, want resource.Identity, has *hcloud.Certificate) (converge.Plan, error) {
	pem := func(option string) string { return strings.TrimPrefix(c.String(option), "\uFEFF") }
	spec := certificate.Spec{Identity: want, Managed: c.String("type") == "managed", Domains: refs(c.Args, "domain_names"), PEM: pem("certificate"), PrivateKey: pem("private_key")}
	switch missing := c.need("certificate", "private_key"); {
	case has == nil && !spec.Managed && missing != nil:
		return converge.Plan{}, missing
	case has == nil && spec.Managed && len(spec.Domains) == 0:
		return converge.Plan{}, errors.New("missing required arguments: domain_names")
	case has == nil && strings.Contains(spec.PEM, "PRIVATE KEY"): // Hetzner would return it to every reader
		return converge.Plan{}, hetzner.Invalid("certificate", "certificate holds a private key; give that only as private_key")
	}
	return spec.Plan(v)
}

func certificateInfoModule() module {
	return reader[hcloud.Certificate, certificateInfo]{kind: hetzner.Certificates, options: selectorOption, result: describeCertificate}.module()
}
