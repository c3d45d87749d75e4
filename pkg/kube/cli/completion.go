package cli

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// completerName is the program that kubectl runs to complete our command line: a link to this one.
const completerName = "kubectl_complete-hstage"

// completionPatience is how long a Tab may wait for the cluster.
const completionPatience = 3 * time.Second

// asCompletion turns kubectl's call of completerName into cobra's request for completions.
func asCompletion(args []string) []string {
	if len(args) == 0 || strings.TrimSuffix(filepath.Base(args[0]), ".exe") != completerName {
		return args
	}
	if len(args) == 1 {
		return []string{args[0], cobra.ShellCompRequestCmd, ""}
	}
	return slices.Concat(args[:1], []string{cobra.ShellCompRequestCmd}, args[1:])
}

// addCompletions goes by the names of flags, so a new command gets them without asking.
func (c cluster) addCompletions(command *cobra.Command) {
	command.ValidArgsFunction = cobra.NoFileCompletions
	formats := oneOf("json")
	if command.Annotations[reportsJSON] == reportsStage {
		formats = oneOf("json", "markdown")
	}
	for name, complete := range map[string]cobra.CompletionFunc{
		"filename":     cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt),
		"kustomize":    cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		"output":       formats,
		"only":         oneOf("cloud", "cluster"),
		"strategy":     oneOf(append([]string{strategy.Default.Name, strategy.Classic.Name}, strategy.Names...)...),
		"strategy-for": c.completeStrategyFor,
		"namespace":    c.completeNamespace,
		"context":      fromKubeconfig(c, func(k clientcmdapi.Config) map[string]*clientcmdapi.Context { return k.Contexts }),
		"cluster":      fromKubeconfig(c, func(k clientcmdapi.Config) map[string]*clientcmdapi.Cluster { return k.Clusters }),
		"user":         fromKubeconfig(c, func(k clientcmdapi.Config) map[string]*clientcmdapi.AuthInfo { return k.AuthInfos }),
	} {
		_ = command.RegisterFlagCompletionFunc(name, complete) // fails where the command has no such flag
	}
	for _, sub := range command.Commands() {
		c.addCompletions(sub)
	}
}

// matching keeps the words that start with what was typed.
func matching(words []string, typed string) ([]string, cobra.ShellCompDirective) {
	var matches []string
	for _, word := range words {
		if strings.HasPrefix(word, typed) && word == console.Line(word) {
			matches = append(matches, word)
		}
	}
	return matches, cobra.ShellCompDirectiveNoFileComp
}

func oneOf(words ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return matching(words, typed)
	}
}

func fromKubeconfig[T any](c cluster, section func(clientcmdapi.Config) map[string]T) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		config, err := c.flags.ToRawKubeConfigLoader().RawConfig()
		if err != nil {
			return matching(nil, typed)
		}
		return matching(slices.Sorted(maps.Keys(section(config))), typed)
	}
}

func (c cluster) completeNamespace(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(command.Context(), completionPatience)
	defer cancel()
	var names []string
	if _, client, err := c.connectTyped(ctx); err == nil {
		if list, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{}); err == nil {
			for _, namespace := range list.Items {
				names = append(names, namespace.Name)
			}
		}
	}
	return matching(names, typed)
}

// completeStrategyFor completes the last KIND=STRATEGY of a list, one half at a time.
func (c cluster) completeStrategyFor(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	earlier := typed[:strings.LastIndex(typed, ",")+1]
	start, _, hasKind := strings.Cut(typed[len(earlier):], "=")
	var words []string
	if hasKind {
		for _, name := range strategy.Names {
			words = append(words, earlier+start+"="+name)
		}
		return matching(words, typed)
	}
	for _, kind := range c.kinds(command.Context()) {
		if start != "" && start == strings.ToLower(start) { // the flag takes any case, but a shell keeps only what matches
			kind = strings.ToLower(kind)
		}
		words = append(words, earlier+kind+"=")
	}
	words, directive := matching(words, typed)
	return words, directive | cobra.ShellCompDirectiveNoSpace
}

// kinds returns what the cluster serves, or without a cluster the kinds that the tables name.
func (c cluster) kinds(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, completionPatience)
	defer cancel()
	kinds := map[string]bool{}
	if client, err := c.connect(ctx); err == nil {
		if catalog, err := client.Catalog(ctx); err == nil {
			for _, resource := range catalog.All() {
				kinds[resource.Kind] = true
			}
			return slices.Sorted(maps.Keys(kinds))
		}
	}
	for _, rule := range slices.Concat(strategy.Default.Rules, strategy.Classic.Rules) {
		for _, kind := range rule.Kinds {
			kinds[kind.Kind] = true
		}
	}
	return slices.Sorted(maps.Keys(kinds))
}
