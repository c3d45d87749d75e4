package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/gather"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/stage/file"
)

func autoscalerCommand(s *streams, c cluster) *cobra.Command {
	command := &cobra.Command{
		Use:   "autoscaler",
		Short: "Set up and look after the cluster autoscaler for k3s on Hetzner Cloud",
		Example: templates.Examples(`
			# Write autoscaler.yaml, find its mistakes, and set the autoscaler up
			kubectl hstage autoscaler init
			kubectl hstage autoscaler check
			kubectl hstage autoscaler apply --wait`),
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(
		autoscalerInitCommand(s, c), autoscalerCheckCommand(s, c), autoscalerRenderCommand(s, c),
		autoscalerDiffCommand(s, c), autoscalerApplyCommand(s, c), autoscalerSchemaCommand(s),
		nodesStatusCommand(s, c), nodesRegistriesCommand(s, c), nodesDeleteCommand(s, c),
	)
	return command
}

// autoscalerFlags say which file, which cluster and which Hetzner project.
type autoscalerFlags struct {
	cluster       cluster
	path          string
	stage         string
	hcloudContext string

	project file.Project // a stage file's, once that is loaded
}

func (f *autoscalerFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVarP(&f.path, "filename", "f", "autoscaler.yaml", "the autoscaler's `FILE`, or a stage file that has it")
	if command.Name() != "init" {
		flags.StringVar(&f.stage, "stage", "", "take the autoscaler of the stage with this `NAME`, by default from stage.yaml")
	}
	flags.StringVar(&f.hcloudContext, "hcloud-context", "", "take the Hetzner token from the hcloud CLI's context of this `NAME`")
	command.Args = func(_ *cobra.Command, args []string) error {
		if f.hcloudContext == "" && flags.Changed("hcloud-context") { // another token may be another project's
			return errors.New("--hcloud-context is empty; name a context, or leave the flag out")
		}
		if f.stage == "" && flags.Changed("stage") {
			return errors.New("--stage is empty; give it a value, or leave it out")
		}
		if !flags.Changed("filename") && command.Name() != "init" && (f.stage != "" || !exists(f.path) && exists(file.DefaultName)) {
			f.path = file.DefaultName
		}
		if len(args) > 0 {
			return fmt.Errorf("unexpected argument %q; name the file with -f", args[0])
		}
		return nil
	}
}

func (f *autoscalerFlags) hetzner(ctx context.Context) (*hetzner.Client, error) {
	return console.Await(ctx, func() (*hetzner.Client, error) {
		return hetzner.New(f.project.ProjectOptions(hetzner.Options{Context: f.hcloudContext, UseActiveContext: true}))
	})
}

func (f *autoscalerFlags) sources() gather.Sources {
	return gather.Sources{File: f.load, Hetzner: f.hetzner, Cluster: f.cluster.connectTyped}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// read takes the autoscaler's own file, or a stage file, which then also chooses the cluster and the project.
func (f *autoscalerFlags) read() (*spec.File, error) {
	loaded, err := spec.Load(f.path, f.stage)
	if loaded != nil && loaded.Stage() != nil {
		if err := f.cluster.choose(loaded.Stage().Kubernetes.Context); err != nil {
			return nil, err
		}
		f.project = loaded.Stage().Project
	}
	return loaded, err
}

// load is read, and makes sure that -n agrees with the file.
func (f *autoscalerFlags) load(ctx context.Context) (*spec.File, error) {
	file, err := console.Await(ctx, f.read)
	if namespace := *f.cluster.flags.Namespace; file != nil && namespace != "" && namespace != file.Autoscaler.Namespace {
		return nil, fmt.Errorf("-n is %s, but %s has the autoscaler in %s; drop the flag, or set autoscaler.namespace", namespace, f.path, file.Autoscaler.Namespace)
	}
	return file, err
}

func autoscalerSchemaCommand(s *streams) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the file's JSON Schema, for completion in an editor",
		Example: templates.Examples(`
			# Then start the file with the comment: yaml-language-server: $schema=autoscaler.schema.json
			kubectl hstage autoscaler schema > autoscaler.schema.json`),
		Args: noArguments,
		RunE: func(*cobra.Command, []string) error {
			schema, err := spec.Schema()
			if err == nil {
				_, err = s.stdout.Write(schema)
			}
			return err
		},
	}
}
