package observe

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/parallel"
)

// Cluster is a Kubernetes cluster, as far as the autoscaler cares.
type Cluster struct {
	Nodes        []corev1.Node
	HasNamespace bool
	CA           string         // the certificates that Pods are told to trust, as PEM; empty if they cannot be read
	TokenSecret  *corev1.Secret // nil if missing
	Installed    *Installed     // the autoscaler that apply would replace, if any
	Others       []string       // further autoscalers, as NAMESPACE/NAME
	Controller   *Controller    // Hetzner's cloud controller, if it runs as a workload

	// Forbidden is why Nodes, Others and Controller may be incomplete.
	Forbidden error
}

// Controller is Hetzner's cloud controller.
type Controller struct {
	Name        string // NAMESPACE/NAME
	Network     string // a name or an id; empty if it has none
	NetworkOpen bool   // it is given one in a way that cannot be read from here
	Planned     bool   // it has yet to be applied, so the Nodes show nothing of it
}

// ClusterVersion returns the version that the API server reports, such as v1.34.3+k3s1.
func ClusterVersion(ctx context.Context, client kubernetes.Interface) (string, error) {
	body, err := client.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err != nil {
		return "", err
	}
	var info version.Info
	err = json.Unmarshal(body, &info)
	return info.GitVersion, err
}

// ReadCluster reads a cluster for an autoscaler with the given settings.
func ReadCluster(ctx context.Context, client kubernetes.Interface, settings spec.Autoscaler) (*Cluster, error) {
	var c Cluster
	group, ctx := parallel.NewGroup(ctx)
	group.Go(func() (err error) {
		c.TokenSecret, err = Optional(client.CoreV1().Secrets(settings.Namespace).Get(ctx, settings.TokenSecret.Name, metav1.GetOptions{}))
		return err
	})
	group.Go(func() (err error) {
		c.Installed, err = ReadInstalled(ctx, client, settings.Namespace)
		return err
	})
	group.Go(func() error {
		_, err := client.CoreV1().Namespaces().Get(ctx, settings.Namespace, metav1.GetOptions{})
		c.HasNamespace = !apierrors.IsNotFound(err) // any other trouble shows in the other reads
		namespace := settings.Namespace
		if !c.HasNamespace {
			namespace = metav1.NamespaceSystem
		}
		// Not the kubeconfig's CA, which may be a proxy's.
		data, err := configMapData(ctx, client, namespace, "kube-root-ca.crt")
		if c.CA = data["ca.crt"]; apierrors.IsForbidden(err) {
			return nil
		}
		return err
	})
	group.Go(func() error {
		err := c.readWorkloads(ctx, client, settings.Namespace)
		if apierrors.IsForbidden(err) {
			c.Forbidden, err = err, nil
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return &c, nil
}

// StageOf returns the stage that has installed the autoscaler in a namespace, or "".
func StageOf(ctx context.Context, client kubernetes.Interface, namespace string) (stage string, err error) {
	err = api.Retry(ctx, func() error {
		data, err := configMapData(ctx, client, namespace, spec.StageConfigMap)
		stage = data["stage"]
		return err
	})
	return stage, err
}

// Optional makes nil of an object that was not found.
func Optional[T any](object *T, err error) (*T, error) {
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return object, nil
}

// readWorkloads reads the Nodes, and looks for other autoscalers and the cloud controller.
func (c *Cluster) readWorkloads(ctx context.Context, client kubernetes.Interface, namespace string) error {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	c.Nodes = nodes.Items
	deployments, err := client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, d := range deployments.Items {
		if isOtherAutoscaler(d, namespace) {
			c.Others = append(c.Others, d.Namespace+"/"+d.Name)
		}
		c.noteController(ctx, client, d.ObjectMeta, d.Spec.Template.Spec)
	}
	if c.Controller != nil {
		return nil
	}
	daemonSets, err := client.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, d := range daemonSets.Items {
		c.noteController(ctx, client, d.ObjectMeta, d.Spec.Template.Spec)
	}
	return nil
}

func isOtherAutoscaler(d appsv1.Deployment, namespace string) bool {
	if d.Namespace == namespace && d.Name == spec.Name || d.Spec.Replicas != nil && *d.Spec.Replicas == 0 {
		return false
	}
	return slices.ContainsFunc(d.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return runs(c, spec.Name) })
}

func runs(container corev1.Container, program string) bool {
	return strings.Contains(container.Image, program) || len(container.Command) > 0 && strings.HasSuffix(container.Command[0], program)
}

func isController(container corev1.Container) bool {
	const program = "hcloud-cloud-controller-manager"
	return runs(container, program) || container.Name == program
}

// Expect adds what matters of an object that is applied before the autoscaler. namespace is for one that names none.
func (c *Cluster) Expect(object *api.Object, namespace string, settings spec.Autoscaler) {
	namespace = cmp.Or(object.GetNamespace(), namespace)
	switch kind, name := object.GetKind(), object.GetName(); {
	case kind == "Namespace" && name == settings.Namespace:
		c.HasNamespace = true
	case kind == "Secret" && namespace == settings.Namespace && name == settings.TokenSecret.Name:
		if secret := api.As[corev1.Secret](object); c.TokenSecret == nil || secret.Data[settings.TokenSecret.Key] != nil {
			c.TokenSecret = secret
		}
	case kind == "Deployment" || kind == "DaemonSet": // both have their Pod in the same place
		if slices.ContainsFunc(api.As[appsv1.Deployment](object).Spec.Template.Spec.Containers, isController) {
			c.Controller = &Controller{Name: namespace + "/" + name, NetworkOpen: true, Planned: true}
		}
	}
}

func (c *Cluster) noteController(ctx context.Context, client kubernetes.Interface, owner metav1.ObjectMeta, pod corev1.PodSpec) {
	for _, container := range pod.Containers {
		if !isController(container) {
			continue
		}
		network, err := variable(ctx, client, owner.Namespace, container, "HCLOUD_NETWORK")
		fromFile := slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == "HCLOUD_NETWORK_FILE" })
		c.Controller = &Controller{
			Name: owner.Namespace + "/" + owner.Name, Network: strings.TrimSpace(network),
			NetworkOpen: network == "" && (err != nil || fromFile || len(container.EnvFrom) > 0),
		}
	}
}

// IPFamilies returns the address families of the cluster's Pods, as ipv4 and ipv6 in its order, or nil
// if no Node shows them. Nodes from before a move to dual-stack keep one range, so the longest list counts.
func IPFamilies(nodes []corev1.Node) []string {
	var families []string
	for _, node := range nodes {
		if len(node.Spec.PodCIDRs) > len(families) {
			families = nil
			for _, cidr := range node.Spec.PodCIDRs {
				family := "ipv4"
				if strings.Contains(cidr, ":") {
					family = "ipv6"
				}
				families = append(families, family)
			}
		}
	}
	return families
}

// ReadIPFamilies is IPFamilies for a command that needs nothing else of the cluster.
func ReadIPFamilies(ctx context.Context, client kubernetes.Interface) ([]string, error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return IPFamilies(nodes.Items), nil
}
