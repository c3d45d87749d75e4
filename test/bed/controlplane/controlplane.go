// Package controlplane runs a real etcd, kube-apiserver and kube-controller-manager on loopback.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// ControlPlane is a running cluster without nodes.
type ControlPlane struct {
	Kubeconfig string // the path of an administrator's kubeconfig

	dir       string
	url       string
	secrets   credentials
	processes []*process
}

// Start runs the programs from PATH, with their files and logs in dir, and returns once the API is
// ready. Without controllers there is no kube-controller-manager.
func Start(ctx context.Context, dir string, controllers bool, apiServerFlags ...string) (plane *ControlPlane, err error) {
	// Another process can take a free port before ours binds it.
	for range 3 {
		plane = &ControlPlane{dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig")}
		if err = plane.start(ctx, controllers, apiServerFlags); err == nil {
			return plane, nil
		}
		plane.Stop()
		if !errors.Is(err, errPortTaken) {
			break
		}
	}
	return nil, err
}

// Stop ends the programs and waits for them.
func (c *ControlPlane) Stop() {
	for _, p := range slices.Backward(c.processes) {
		p.kill()
	}
}

func (c *ControlPlane) start(ctx context.Context, controllers bool, moreFlags []string) error {
	ports, err := freePorts(ctx, 3)
	if err != nil {
		return err
	}
	etcd, peer := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	c.url = "https://127.0.0.1:" + ports[2]
	if c.secrets, err = writeCredentials(c.dir, c.url, c.Kubeconfig); err != nil {
		return err
	}
	if err := c.run("etcd", "--data-dir="+filepath.Join(c.dir, "etcd-"+ports[0]), "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls="+peer,
		"--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer); err != nil {
		return err
	}
	if err := c.run("kube-apiserver", append(c.apiServerFlags(etcd, ports[2], controllers), moreFlags...)...); err != nil {
		return err
	}
	if err := c.await(ctx, "/readyz"); err != nil {
		return err
	}
	if !controllers {
		return c.await(ctx, "/api/v1/namespaces/default")
	}
	if err := c.run("kube-controller-manager", "--kubeconfig="+c.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--root-ca-file="+c.secrets.certFile, "--service-account-private-key-file="+c.secrets.keyFile,
		"--flex-volume-plugin-dir="+filepath.Join(c.dir, "flex"), "--kube-api-qps=200", "--kube-api-burst=400",
		"--node-monitor-grace-period=1h", // a test's Node sends no heartbeat
	); err != nil {
		return err
	}
	return c.await(ctx, "/api/v1/namespaces/default/serviceaccounts/default")
}

// apiServerFlags keep every connection on loopback: Service addresses are in 127.0.0.0/8, and
// webhooks are reached through their endpoints, of which there are none.
func (c *ControlPlane) apiServerFlags(etcd, port string, controllers bool) []string {
	flags := []string{
		"--etcd-servers=" + etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + port,
		"--endpoint-reconciler-type=none", "--enable-aggregator-routing=true", "--service-cluster-ip-range=127.128.0.0/16",
		"--authorization-mode=RBAC", "--allow-privileged=true", "--token-auth-file=" + c.secrets.tokenFile,
		"--tls-cert-file=" + c.secrets.certFile, "--tls-private-key-file=" + c.secrets.keyFile,
		"--service-account-issuer=" + c.url, "--service-account-key-file=" + c.secrets.certFile,
		"--service-account-signing-key-file=" + c.secrets.keyFile,
	}
	if !controllers {
		flags = append(flags, "--disable-admission-plugins=ServiceAccount")
	}
	return flags
}

func (c *ControlPlane) run(name string, args ...string) error {
	p, err := startProcess(c.dir, name, args)
	if err == nil {
		c.processes = append(c.processes, p)
	}
	return err
}

// await polls path until it answers 200.
func (c *ControlPlane) await(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	client := c.secrets.client()
	defer client.CloseIdleConnections()
	for !c.answers(ctx, client, path) {
		for _, p := range c.processes {
			if err := p.died(); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", path, ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}

func (c *ControlPlane) answers(ctx context.Context, client *http.Client, path string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url+path, nil)
	if err != nil {
		return false
	}
	request.Header.Set("Authorization", "Bearer "+c.secrets.token)
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func freePorts(ctx context.Context, count int) ([]string, error) {
	var ports []string
	for range count {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // held until the end, so that the ports differ
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
