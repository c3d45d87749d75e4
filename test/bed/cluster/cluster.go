// Package cluster gives tests a real Kubernetes control plane, and clients for it.
package cluster

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/controlplane"
)

// Cluster is a running control plane, seen by its administrator. It has no nodes, so Pods stay
// pending until a test writes their status.
type Cluster struct {
	Kubeconfig string
	Config     *rest.Config
	Typed      kubernetes.Interface
	Dynamic    dynamic.Interface

	controllers bool
	stop        func()
	namespaces  atomic.Int64
}

var (
	shared      *Cluster
	startShared = sync.OnceValue(func() (err error) {
		shared, err = start(true)
		return err
	})
)

// Main runs a package's tests and then stops the Shared cluster. Call it from TestMain.
func Main(m *testing.M) {
	m.Run()
	if shared != nil {
		shared.stop()
	}
}

// Shared returns the test package's cluster, with its controllers, and starts it on first use.
func Shared(tb testing.TB) *Cluster {
	tb.Helper()
	needTools(tb)
	if err := startShared(); err != nil {
		tb.Fatal(err)
	}
	return shared
}

// New starts an empty cluster for one test that cannot share.
func New(tb testing.TB) *Cluster {
	tb.Helper()
	return own(tb, true)
}

// NewWithoutControllers is New for a benchmark or a test that needs none, and so spares the processor.
func NewWithoutControllers(tb testing.TB) *Cluster {
	tb.Helper()
	return own(tb, false)
}

func own(tb testing.TB, controllers bool) *Cluster {
	tb.Helper()
	needTools(tb)
	c, err := start(controllers)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(c.stop)
	return c
}

func needTools(tb testing.TB) {
	tb.Helper()
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager"} {
		bed.Tool(tb, name)
	}
}

func start(controllers bool) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "hstage-cluster-")
	if err != nil {
		return nil, err
	}
	plane, err := controlplane.Start(context.Background(), dir, controllers)
	if err != nil {
		os.RemoveAll(dir)
		return nil, err
	}
	c := &Cluster{Kubeconfig: plane.Kubeconfig, controllers: controllers, stop: func() {
		plane.Stop()
		os.RemoveAll(dir)
	}}
	if c.Config, err = clientcmd.BuildConfigFromFlags("", plane.Kubeconfig); err != nil {
		c.stop()
		return nil, err
	}
	c.Config.QPS, c.Config.UserAgent, c.Config.WarningHandler = -1, "test", rest.NoWarnings{}
	c.Typed, c.Dynamic = kubernetes.NewForConfigOrDie(c.Config), dynamic.NewForConfigOrDie(c.Config)
	return c, nil
}

// Namespace creates a namespace for one test, and waits until Pods may be made in it.
func (c *Cluster) Namespace(tb testing.TB) string {
	tb.Helper()
	name := fmt.Sprintf("test-%d", c.namespaces.Add(1))
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := c.Typed.CoreV1().Namespaces().Create(tb.Context(), namespace, metav1.CreateOptions{}); err != nil {
		tb.Fatal(err)
	}
	Eventually(tb, "the default ServiceAccount of "+name, func() bool {
		_, err := c.Typed.CoreV1().ServiceAccounts(name).Get(tb.Context(), "default", metav1.GetOptions{})
		return err == nil || !c.controllers
	})
	return name
}

// Eventually waits until condition holds, and fails the test if it never does.
func Eventually(tb testing.TB, what string, condition func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
	}
}
