package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// credentials are one self-signed key pair, which serves TLS and signs tokens, and an administrator's token.
type credentials struct {
	certFile, keyFile, tokenFile string
	cert                         []byte
	token                        string
}

const kubeconfigFormat = `apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: %q, certificate-authority-data: %q}}]
users: [{name: admin, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: admin}}]
`

func writeCredentials(dir, server, kubeconfig string) (credentials, error) {
	cert, key, err := selfSigned()
	if err != nil {
		return credentials{}, err
	}
	c := credentials{
		certFile: filepath.Join(dir, "tls.crt"), keyFile: filepath.Join(dir, "tls.key"),
		tokenFile: filepath.Join(dir, "tokens.csv"), cert: cert, token: rand.Text(),
	}
	return c, errors.Join(
		os.WriteFile(c.certFile, cert, 0o600),
		os.WriteFile(c.keyFile, key, 0o600),
		os.WriteFile(c.tokenFile, []byte(c.token+",admin,admin,system:masters\n"), 0o600),
		os.WriteFile(kubeconfig, fmt.Appendf(nil, kubeconfigFormat, server, base64.StdEncoding.EncodeToString(cert), c.token), 0o600),
	)
}

func selfSigned() (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "hstage-test"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 7),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		IsCA:        true, BasicConstraintsValid: true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, nil, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}), err
}

func (c credentials) client() *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.cert)
	return &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}
