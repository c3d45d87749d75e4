package hcloud

import (
	"github.com/hstage/hstage/pkg/config"
)

// Credentials are the ways in which a config names its project. With none, the environment does.
type Credentials struct {
	Token      string `yaml:"api_token"`
	TokenAlias string `yaml:"token"`
	TokenEnv   string `yaml:"api_token_env"`
	TokenFile  string `yaml:"api_token_file"`
	Context    string `yaml:"hcloud_context"`
}

func (c Credentials) check(file *config.File, path string) {
	// Files for older plugins have a key without a value at the top, and leave the token to the environment.
	leftToEnvironment := path == "" && file.Has("plugin") && env("HCLOUD_TOKEN")+env("HETZNER_CLOUD_TOKEN") != ""
	var given []string
	for _, option := range [][2]string{{"api_token", c.Token}, {"token", c.TokenAlias}, {"api_token_env", c.TokenEnv}, {"api_token_file", c.TokenFile}} {
		key, value := option[0], option[1]
		switch at := config.Join(path, key); {
		case value != "":
			given = append(given, key)
		case file.Has(at), file.Mentions(at) && !leftToEnvironment:
			// As after envsubst, or a lookup of an unset variable. Falling back could list another project.
			file.Errorf(at, "%s is empty; give it a value, or remove it to use the environment's token", key)
		}
	}
	if len(given) > 1 {
		file.Errorf(config.Join(path, given[1]), "%s and %s both give the token; keep one", given[0], given[1])
	}
}
