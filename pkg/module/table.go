package module

import (
	"context"
	_ "embed"
	"reflect"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/ansible"
)

// A module is its interface, and its work.
type module struct {
	ansible.Module
	main func(context.Context, *call) (ansible.Result, error)
}

// modules are built on demand, since a task needs only one.
var modules = map[string]func() module{
	"server": func() module { return module{serverModule, runServer} },
	"stage":  func() module { return module{stageModule, runStage} },

	"network": networkModule, "subnetwork": subnetworkModule, "route": routeModule, "server_network": serverNetworkModule,
	"firewall": firewallModule, "firewall_resource": firewallResourceModule,
	"ssh_key": sshKeyModule, "certificate": certificateModule, "placement_group": placementGroupModule,
	"volume": volumeModule, "volume_attachment": volumeAttachmentModule, "snapshot": snapshotModule,
	"primary_ip": primaryIPModule, "floating_ip": floatingIPModule, "rdns": rdnsModule,
	"load_balancer": balancerModule, "load_balancer_network": balancerNetworkModule,
	"load_balancer_service": serviceModule, "load_balancer_target": targetModule,

	"network_info": networkInfoModule, "firewall_info": firewallInfoModule, "ssh_key_info": sshKeyInfoModule,
	"certificate_info": certificateInfoModule, "volume_info": volumeInfoModule, "primary_ip_info": primaryIPInfoModule,
	"floating_ip_info": floatingIPInfoModule, "load_balancer_info": balancerInfoModule, "server_info": serverInfoModule,
	"server_type_info": serverTypeInfoModule, "image_info": imageInfoModule, "iso_info": isoInfoModule,
	"location_info": locationInfoModule, "load_balancer_type_info": balancerTypeInfoModule,
}

// examples has a paragraph for each task, in an order that runs.
//
//go:embed examples.yml
var examples string

// document returns the interface of a module that stands in for the official one of that name.
func document[Result any](name, summary, resultDoc string, spec ansible.Spec) ansible.Module {
	spec.Options = slices.Concat(spec.Options, []ansible.Option{{Name: "timeout", Type: ansible.Int, Default: 3600, Doc: "Seconds for the task."}}, projectOptions)
	tasks := slices.DeleteFunc(strings.Split(examples, "\n\n"), func(task string) bool { return !strings.Contains(task, ".hcloud."+name+":") })
	result := ansible.ReturnOf("hcloud_"+name, resultDoc, reflect.TypeFor[Result]())
	result.Returned = "success"
	return ansible.Module{
		Name: name, Summary: summary, Spec: spec, Examples: strings.TrimSpace(strings.Join(tasks, "\n\n")) + "\n", Returns: []ansible.Return{result},
		Description: []string{"Takes the options of `hetzner.hcloud." + name + "`, and returns its results."},
	}
}

func table(options ...ansible.Option) ansible.Spec { return ansible.Spec{Options: options} }

func text(name, doc string, choices ...string) ansible.Option {
	return ansible.Option{Name: name, Type: ansible.Str, Doc: doc, Choices: choices}
}

func texts(name, doc string) ansible.Option {
	return ansible.Option{Name: name, Type: ansible.List, Elements: ansible.Str, Doc: doc}
}

func number(name, doc string) ansible.Option {
	return ansible.Option{Name: name, Type: ansible.Int, Doc: doc}
}

func flag(name, doc string) ansible.Option {
	return ansible.Option{Name: name, Type: ansible.Bool, Doc: doc}
}

func object(name, doc string, options ...ansible.Option) ansible.Option {
	return ansible.Option{Name: name, Type: ansible.Dict, Doc: doc, Nested: &ansible.Spec{Options: options}}
}

func required(option ansible.Option) ansible.Option {
	option.Required = true
	return option
}

func withDefault(value any, option ansible.Option) ansible.Option {
	option.Default = value
	return option
}

// reference is a required option that names a resource.
func reference(name string) ansible.Option { return required(text(name, "Its name or id.")) }
