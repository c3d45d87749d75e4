package hcloud

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/hetzner"
)

// StageVariable gives the stage where no key does.
const StageVariable = "HETZNER_STAGE"

const (
	stageKubeVariable = "HETZNER_STAGE_KUBE"
	selectorVariable  = "HETZNER_LABEL_SELECTOR"
)

// selection is what the config and the environment choose together.
type selection struct {
	Stage, StageKube  string
	Servers, Networks string // label selectors
	// KubeFromEnv is set if the config gives the stage and the environment gives another StageKube.
	KubeFromEnv bool
}

func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// HasSelection reports whether the settings or the environment give a stage or a label selector.
func (s Settings) HasSelection() bool {
	return strings.TrimSpace(s.Stage+s.StageFile+s.LabelSelector+env(StageVariable)+env(selectorVariable)) != ""
}

// selection fills in what the file left out. A variable left in the shell never leads to another stage.
func (s Settings) selection() (selection, error) {
	stage, selector := strings.TrimSpace(s.Stage), strings.TrimSpace(s.LabelSelector)
	c := selection{Stage: cmp.Or(stage, env(StageVariable)), StageKube: strings.TrimSpace(s.StageKube)}
	if c.StageKube == "" && cmp.Or(env(StageVariable), c.Stage) == c.Stage {
		c.StageKube = env(stageKubeVariable)
		c.KubeFromEnv = env(StageVariable) == "" && stage != "" && c.StageKube != "" && c.StageKube != stage
	}
	c.StageKube = cmp.Or(c.StageKube, c.Stage)

	narrower := env(selectorVariable)
	switch {
	case !s.HasSelection():
		return c, checkNoEmptyVariable()
	case selector != "" || c.Stage == "":
		c.Servers = cmp.Or(selector, narrower)
		c.Networks = c.Servers
		return c, nil
	case !isStageName(c.Stage): // "dev,db" would be read as a selector with two terms
		return c, fmt.Errorf("the stage %q is no label value (at most 63 letters and digits, with -_. between them); for several use label_selector", c.Stage)
	case narrower != "" && namesOtherStage(narrower, c.Stage):
		return c, fmt.Errorf("the stage is %s, but %s is %q; unset the variable, which can only narrow a stage", c.Stage, selectorVariable, narrower)
	}
	c.Networks = "stage=" + c.Stage
	if c.Servers = c.Networks; narrower != "" && narrower != c.Servers {
		c.Servers += "," + narrower
	}
	return c, nil
}

func isStageName(name string) bool { return hetzner.CheckLabel("stage", name) == nil }

func checkNoEmptyVariable() error {
	for _, name := range []string{StageVariable, selectorVariable} {
		if _, set := os.LookupEnv(name); set {
			return fmt.Errorf("%s is set but empty; give it a value, or unset it to list every stage", name)
		}
	}
	return nil
}

// namesOtherStage reports whether a term of the selector asks for stages, and not for this one.
func namesOtherStage(selector, stage string) bool {
	terms := regexp.MustCompile(`(?:^|,)\s*stage(?:\s*==?([^,]*)|\s+in\s*\(([^)]*)\))`).FindAllStringSubmatch(selector, -1)
	return slices.ContainsFunc(terms, func(term []string) bool { return !slices.Contains(selectorWords(term[1]+term[2]), stage) })
}

// selectorWords returns the keys, the values and the named operators of a selector.
func selectorWords(selector string) []string {
	return strings.FieldsFunc(selector, func(r rune) bool { return strings.ContainsRune("=!(), \t", r) })
}
