package render

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/cloudinit"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
)

// The variables that hand the autoscaler its token and its config.
const (
	TokenVariable      = "HCLOUD_TOKEN"
	ConfigVariable     = "HCLOUD_CLUSTER_CONFIG"
	ConfigFileVariable = "HCLOUD_CLUSTER_CONFIG_FILE"
	UserDataVariable   = "HCLOUD_CLOUD_INIT" // from before there were pools
)

// PublicVariables are the autoscaler's variables that hold no secret.
var PublicVariables = []string{
	ConfigFileVariable, "HCLOUD_NETWORK", "HCLOUD_FIREWALL", "HCLOUD_SSH_KEY", "HCLOUD_PUBLIC_IPV4", "HCLOUD_PUBLIC_IPV6", "HCLOUD_SERVER_CREATION_TIMEOUT",
}

const (
	secretLimit   = 1 << 20
	variableLimit = 128<<10 - len(ConfigVariable+"=\x00") // Linux's, for one entry of the environment
)

// Config is the Hetzner provider's cluster config.
type Config struct {
	Images spec.Image             `json:"imagesForArch"`
	Groups map[string]GroupConfig `json:"nodeConfigs"`

	DefaultSubnet string `json:"defaultSubnetIPRange,omitempty"` // only another tool sets it
	Salt          string `json:"hstageSalt,omitempty"`           // the autoscaler ignores it
}

// AgentConfig returns the k3s config that a group's nodes get, token included, or nil.
func (c Config) AgentConfig(group string) map[string]any {
	document, _ := cloudinit.Parse(c.Groups[group].UserData) // else empty
	return document.AgentConfig()
}

// Tokens returns the k3s tokens of the groups, each once.
func (c Config) Tokens() []string {
	var tokens []string
	for group := range c.Groups {
		tokens = append(tokens, spec.Texts(c.AgentConfig(group)["token"])...)
	}
	slices.Sort(tokens)
	return slices.Compact(tokens)
}

// GroupConfig is one node group's part. The autoscaler uses labels and taints only to foresee a node.
type GroupConfig struct {
	UserData string       `json:"cloudInit"`
	Labels   spec.Labels  `json:"labels"`
	Taints   []spec.Taint `json:"taints"`

	PlacementGroup string      `json:"placementGroup,omitempty"`
	Images         spec.Image  `json:"imagesForArch,omitzero"`
	Subnet         string      `json:"subnetIPRange,omitempty"`
	ServerLabels   spec.Labels `json:"serverLabels,omitempty"`
}

// ParseConfig reads a config as JSON or as base64 of it. Its error quotes nothing.
func ParseConfig(data []byte) (Config, error) {
	if decoded, err := base64.StdEncoding.DecodeString(string(data)); err == nil {
		data = decoded
	}
	var config Config
	if json.Unmarshal(data, &config) != nil {
		return Config{}, errors.New("the autoscaler's config is not the JSON that it expects")
	}
	return config, nil
}

// UserData returns a pool's cloud-config, secrets included.
func (s Setup) UserData(pool spec.Pool) (string, error) {
	config := map[string]any{"token": s.Token}
	maps.Copy(config, s.File.Node(pool).Config)
	nodes := s.File.Nodes
	var keys []string
	for _, key := range nodes.AuthorizedKeys {
		keys = append(keys, strings.TrimSpace(key))
	}
	return cloudinit.Agent{
		Config: config, Registries: s.Registries, Version: s.K3sVersion, Channel: s.K3sChannel, IPFamilies: s.IPFamilies,
		ViaGateway: s.File.Hetzner.RouteViaGateway, DNSServers: nodes.DNSServers, SSHPort: s.File.SSH.Port, AuthorizedKeys: keys,
		Files: s.Files, PreInstall: nodes.PreInstall, PostInstall: nodes.PostInstall,
	}.UserData()
}

// Config returns the config as the Secret holds it. User data stays readable unless a limit needs it
// packed. The error joins one error for each limit that is passed even so.
func (s Setup) Config() ([]byte, error) {
	limit, remedy := secretLimit, "use fewer pools or smaller nodes.files"
	if !s.Autoscaler.ReadsConfigFile() {
		limit, remedy = variableLimit, remedy+", or autoscaler v1.33 or later, which reads it from a file"
	}
	data, err := s.config(cloudinit.Limit)
	if len(data) > limit {
		data, err = s.config(0)
	}
	if len(data) > limit {
		err = errors.Join(err, fmt.Errorf("%s: the config of all pools is too large for autoscaler %s: %d bytes, and the limit is %d; %s",
			s.File.Position("pools"), s.Autoscaler.Tag, len(data), limit, remedy))
	}
	return data, err
}

func (s Setup) config(packAbove int) ([]byte, error) {
	config := Config{Images: cmp.Or(s.Images[s.File.Hetzner.Image], s.File.Hetzner.Image), Groups: map[string]GroupConfig{}, Salt: s.Salt}
	var errs []error
	for i, pool := range s.File.Pools {
		userData, err := s.UserData(pool)
		if err != nil {
			return nil, err
		}
		if len(userData) > packAbove {
			userData = cloudinit.Pack(userData)
		}
		if len(userData) > cloudinit.Limit {
			errs = append(errs, fmt.Errorf("%s: the user data of pool %s is %d bytes even when compressed, over Hetzner's limit of %d; "+
				"shrink nodes.files or the registries, or download them in nodes.pre_install", s.File.Position(spec.PoolKey(i, "name")), pool.Name, len(userData), cloudinit.Limit))
		}
		node := s.File.Node(pool)
		config.Groups[s.File.Group(pool)] = GroupConfig{
			UserData: userData, Labels: node.Labels, Taints: append([]spec.Taint{}, node.Taints...),
			PlacementGroup: pool.PlacementGroup, Images: cmp.Or(s.Images[pool.Image], pool.Image), Subnet: pool.Subnet, ServerLabels: pool.ServerLabels,
		}
	}
	data, err := json.Marshal(config)
	if !s.Autoscaler.ReadsConfigFile() {
		data = base64.StdEncoding.AppendEncode(nil, data)
	}
	return data, errors.Join(append(errs, err)...)
}
