package sim

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"time"
)

type certificate struct {
	entity
	Type        string             `json:"type"`
	PEM         *string            `json:"certificate"`
	NotBefore   *time.Time         `json:"not_valid_before"`
	NotAfter    *time.Time         `json:"not_valid_after"`
	Domains     []string           `json:"domain_names"`
	Fingerprint *string            `json:"fingerprint"`
	Status      *certificateStatus `json:"status"`
}

type certificateStatus struct {
	Issuance string         `json:"issuance"`
	Renewal  string         `json:"renewal"`
	Error    *actionFailure `json:"error"`
}

func (cert *certificate) view(c *call) any {
	return struct {
		*certificate
		UsedBy []actionResource `json:"used_by"`
	}{cert, orEmpty(c.usersOf(cert))}
}

func (p *Project) usersOf(cert *certificate) (users []actionResource) {
	for _, lb := range p.loadBalancers.items {
		if slices.Contains(certificatesOf(lb.Services), cert.ID) {
			users = append(users, actionResource{lb.ID, lb.kind})
		}
	}
	return users
}

func (p *Project) routeCertificates() {
	r, t := p.routes, &p.certificates
	routeReads(r, t, listing[*certificate]{sorts: usualSorts, filters: map[string]filter[*certificate]{
		"type": {func(cert *certificate) string { return cert.Type }, []string{"uploaded", "managed"}},
	}})
	routeHistory(r, t)
	routeDelete(r, t, func(c *call, cert *certificate) error {
		if c.usersOf(cert) != nil {
			return refuse("service_error", "certificate is still in use")
		}
		return nil
	})
	r["POST /certificates"] = takes((*call).createCertificate)
	r["PUT /certificates/{id}"] = on(t, func(c *call, cert *certificate, in renaming) (object, error) { return t.update(c, cert, in) })
	routeAction(r, t, "retry", func(c *call, cert *certificate, _ nothing) (object, error) {
		if cert.Status == nil || cert.Status.Issuance != "failed" {
			return nil, refuse("service_error", "only a managed certificate that has failed can be retried")
		}
		return c.startIssuing("issue_certificate", cert).reply()
	})
}

type createCertificateInput struct {
	naming
	Type        string
	Certificate string
	PrivateKey  string   `json:"private_key"`
	Domains     []string `json:"domain_names"`
}

func (c *call) createCertificate(in createCertificateInput) (object, error) {
	e, err := newEntity(c, &c.certificates, in.naming)
	cert := &certificate{entity: e, Type: cmp.Or(in.Type, "uploaded"), Domains: in.Domains}
	if err = cmp.Or(err, oneOf("type", cert.Type, "uploaded", "managed")); err != nil {
		return nil, err
	}
	if cert.Type == "managed" {
		if len(in.Domains) == 0 {
			return nil, missing("domain_names")
		}
		a := c.startIssuing("create_certificate", c.certificates.add(cert))
		return object{"certificate": cert.view(c), "action": a}, nil
	}
	pair, err := tls.X509KeyPair([]byte(in.Certificate), []byte(in.PrivateKey))
	if err != nil {
		return nil, invalid("certificate", "is not a certificate in PEM that the private key belongs to")
	}
	cert.issue(in.Certificate, pair.Leaf.Raw, pair.Leaf.NotBefore, pair.Leaf.NotAfter)
	if cert.Domains = pair.Leaf.DNSNames; cert.Domains == nil {
		cert.Domains = []string{pair.Leaf.Subject.CommonName}
	}
	if slices.ContainsFunc(c.certificates.items, func(other *certificate) bool {
		return other.Fingerprint != nil && *other.Fingerprint == *cert.Fingerprint
	}) {
		return nil, refuse("uniqueness_error", "certificate with the same fingerprint already exists")
	}
	return object{"certificate": c.certificates.add(cert).view(c), "action": nil}, nil
}

// startIssuing keeps the certificate even if its action fails.
func (c *call) startIssuing(command string, cert *certificate) *action {
	cert.Status = &certificateStatus{Issuance: "pending", Renewal: "unavailable"}
	a := c.start(command, cert)
	return a.then(func() {
		cert.Status = &certificateStatus{Issuance: "completed", Renewal: "unavailable"}
		cert.issue("(simulated)", fmt.Append(nil, cert.ID), a.ends, a.ends.AddDate(0, 0, 90))
	}).orElse(func() { cert.Status = &certificateStatus{"failed", "unavailable", a.Error} })
}

func (cert *certificate) issue(pem string, raw []byte, from, until time.Time) {
	fingerprint := strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(raw)), " ", ":")
	cert.PEM, cert.Fingerprint, cert.NotBefore, cert.NotAfter = &pem, &fingerprint, new(stamp(from)), new(stamp(until))
}
