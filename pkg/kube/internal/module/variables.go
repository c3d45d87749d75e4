package module

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/suggest"
)

const prefix = "K8S_AUTH_"

// maxPath is the longest path that an error quotes. A longer one may be a kubeconfig in base64.
const maxPath = 255

// variables are the K8S_AUTH_* variables of kubernetes.core that count for a task.
type variables struct {
	kubeconfig, context, host                 string
	token, username, password, cert, key      string
	ca, verify                                string
	user, groups                              string
	proxy, noProxy, proxyLogin, persistConfig string
	proxyHeader                               string // any that only kubernetes.core can send
}

// readVariables leaves out each variable that a flag beats.
func readVariables(task *ansible.Task, flags *pflag.FlagSet) (variables, error) {
	given := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return flags.Changed(name) && flags.Lookup(name).Value.String() != "" })
	}
	otherCluster := given("kubeconfig", "context", "cluster")
	// The login and the CA that come with a host are that host's, and must reach no other.
	hostBeaten := otherCluster && !given("server") && lookup("HOST", "SERVER") != ""
	if hostBeaten {
		task.Warn("the task chooses the cluster, so " + prefix + "HOST and the login and CA that go with it are not used")
	}
	otherLogin := hostBeaten || given("user", "token", "client-certificate", "client-key")
	otherTLS := hostBeaten || given("insecure-skip-tls-verify", "certificate-authority")
	unless := func(beaten bool, names ...string) string {
		if beaten {
			return ""
		}
		return lookup(names...)
	}
	v := variables{
		kubeconfig:    unless(given("kubeconfig"), "KUBECONFIG"),
		context:       unless(given("context"), "CONTEXT"),
		host:          unless(otherCluster || given("server"), "HOST", "SERVER"),
		token:         strings.TrimSpace(unless(otherLogin, "API_KEY", "TOKEN")),
		username:      unless(otherLogin, "USERNAME"),
		password:      unless(otherLogin, "PASSWORD"),
		cert:          config.ExpandHome(unless(otherLogin, "CLIENT_CERT", "CERT_FILE")),
		key:           config.ExpandHome(unless(otherLogin, "CLIENT_KEY", "KEY_FILE")),
		ca:            config.ExpandHome(unless(otherTLS, "CA_CERT", "SSL_CA_CERT")),
		verify:        unless(otherTLS, "VALIDATE_CERTS", "VERIFY_SSL"),
		user:          unless(given("as"), "IMPERSONATE_USER"),
		groups:        unless(given("as", "as-group"), "IMPERSONATE_GROUPS"),
		proxy:         unless(given("proxy-url"), "PROXY"),
		noProxy:       unless(given("proxy-url"), "NO_PROXY"),
		proxyLogin:    lookup("PROXY_HEADERS_PROXY_BASIC_AUTH"),
		proxyHeader:   lookup("PROXY_HEADERS_BASIC_AUTH", "PROXY_HEADERS_USER_AGENT"),
		persistConfig: lookup("PERSIST_CONFIG"),
	}
	for _, secret := range []string{v.token, v.password, v.proxyLogin} {
		task.Mask(secret)
	}
	if v.password != "" {
		task.Mask(base64.StdEncoding.EncodeToString([]byte(v.username + ":" + v.password)))
	}
	if _, set := os.LookupEnv(prefix + "HOST"); set && v.host == "" && !otherCluster && !given("server") {
		return v, errors.New(prefix + "HOST is empty; give it the cluster's URL, or unset it to use the kubeconfig")
	}
	return v, v.checkPairs()
}

// lookup returns the first of a variable's spellings that is not empty.
func lookup(names ...string) string {
	for _, name := range names {
		if value := os.Getenv(prefix + name); value != "" {
			return value
		}
	}
	return ""
}

func isOff(value string) bool {
	return slices.Contains([]string{"0", "false", "no"}, strings.ToLower(value))
}

func (v variables) checkPairs() error {
	switch {
	case (v.cert == "") != (v.key == ""):
		return fmt.Errorf("%sCERT_FILE and %[1]sKEY_FILE go together; set both or neither", prefix)
	case (v.username == "") != (v.password == "") && v.token == "":
		return fmt.Errorf("%sUSERNAME and %[1]sPASSWORD go together; set both or neither", prefix)
	case v.groups != "" && v.user == "":
		return fmt.Errorf("%sIMPERSONATE_GROUPS needs %[1]sIMPERSONATE_USER; set it too", prefix)
	default:
		return nil
	}
}

func (v variables) hasLogin() bool { return v.token != "" || v.password != "" || v.cert != "" }

// direct has a connection follow the variables. It must be the last change to the connection.
func (v variables) direct(connection *genericclioptions.ConfigFlags) error {
	proxy, err := v.proxyURL()
	if err != nil {
		return err
	}
	connection.WrapConfigFn = func(c *rest.Config) *rest.Config {
		if proxy != nil {
			c.Proxy = http.ProxyURL(proxy)
		}
		if v.noProxy != "" {
			c.Proxy = except(v.noProxy, c.Proxy)
		}
		v.override(c)
		return c
	}
	if v.host != "" {
		*connection.APIServer = strings.TrimRight(v.host, "/")
		if !strings.Contains(v.host, "://") { // client-go might choose http
			*connection.APIServer = "https://" + *connection.APIServer
		}
		if v.hasLogin() { // that is enough, so kubernetes.core reads no kubeconfig
			*connection.KubeConfig = os.DevNull
			return nil
		}
	}
	return v.chooseContext(connection)
}

func (v variables) chooseContext(connection *genericclioptions.ConfigFlags) error {
	if v.kubeconfig == "" && v.context == "" {
		return nil
	}
	if v.kubeconfig != "" {
		if err := useKubeconfigs(v.kubeconfig); err != nil {
			return err
		}
	}
	if v.context != "" {
		*connection.Context = v.context
	}
	kubeconfig, err := connection.ToRawKubeConfigLoader().RawConfig()
	switch {
	case err != nil:
		return fmt.Errorf("kubeconfig: %w", err)
	case v.context != "" && kubeconfig.Contexts[v.context] == nil:
		return fmt.Errorf("%sCONTEXT is %q, but the kubeconfig has no such context%s", prefix, v.context,
			suggest.Hint(v.context, slices.Sorted(maps.Keys(kubeconfig.Contexts))))
	case kubeconfig.CurrentContext+*connection.Context+*connection.ClusterName+*connection.APIServer == "":
		// In a Pod, client-go would turn to the Pod's own cluster.
		return fmt.Errorf("%sKUBECONFIG has no current context; name one in %[1]sCONTEXT", prefix)
	default:
		return nil
	}
}

// useKubeconfigs sets KUBECONFIG, since client-go merges several files only from there. It would pass
// over one that is missing, and take the next one's cluster.
func useKubeconfigs(list string) error {
	paths := filepath.SplitList(list)
	for i, path := range paths {
		paths[i] = config.ExpandHome(path)
		switch _, err := os.Stat(paths[i]); {
		case err == nil || path == "":
		case strings.ContainsAny(list, "{\n") || len(path) > maxPath:
			return errors.New(prefix + "KUBECONFIG must be the path of a kubeconfig, not its content")
		default:
			return fmt.Errorf("%sKUBECONFIG: %s: %w", prefix, path, errors.Unwrap(err))
		}
	}
	return os.Setenv(clientcmd.RecommendedConfigPathEnvVar, strings.Join(paths, string(filepath.ListSeparator)))
}

// override replaces what the kubeconfig says of the login, of trust and of impersonation.
func (v variables) override(c *rest.Config) {
	if v.hasLogin() { // all of it, since a server prefers the kubeconfig's certificate to our token
		c.BearerToken, c.BearerTokenFile, c.Username, c.Password = v.token, "", "", ""
		c.CertFile, c.CertData, c.KeyFile, c.KeyData = v.cert, nil, v.key, nil
		c.AuthProvider, c.ExecProvider = nil, nil
		if v.token == "" {
			c.Username, c.Password = v.username, v.password
		}
	}
	switch {
	case isOff(v.verify):
		c.Insecure, c.CAFile, c.CAData = true, "", nil
	case v.ca != "":
		c.Insecure, c.CAFile, c.CAData = false, v.ca, nil
	case v.verify != "":
		c.Insecure = false
	}
	if v.user != "" {
		c.Impersonate.UserName = v.user
	}
	if v.groups != "" {
		c.Impersonate.Groups = strings.FieldsFunc(v.groups, func(r rune) bool { return r == ',' })
	}
	if isOff(v.persistConfig) {
		c.AuthConfigPersister = noPersister{}
	}
}

// noPersister leaves a refreshed OIDC token out of the kubeconfig.
type noPersister struct{}

func (noPersister) Persist(map[string]string) error { return nil }
