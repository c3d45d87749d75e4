package ansible

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/parallel"
	"github.com/hstage/hstage/pkg/redact"
)

// Collection is the collection that holds our modules.
const Collection = "hstage.hcloud"

// What is deprecated stays until this version of the collection.
const removalVersion = "2.0.0"

// Task is one run of a module. Its methods are safe for concurrent use.
type Task struct {
	Args      Args
	CheckMode bool // the module must write nothing
	Diff      bool
	// Preview is what the action plugin has kept of the earlier tasks. It is nil unless the whole playbook is in check mode.
	Preview []string

	noLog, underAnsible             bool
	mu                              sync.Mutex
	warnings, deprecations, secrets []string
	added                           map[addition]bool
}

type addition struct {
	list *[]string
	text string
}

// Result is what a module reports.
type Result struct {
	Changed bool
	Fields  map[string]any // further keys, with values for encoding/json
	Diffs   []Diff         // left out unless the task asked for a diff
}

// Diff is one before and after, each an object or text that ends in a newline.
type Diff struct {
	Before       any    `json:"before,omitempty"`
	After        any    `json:"after,omitempty"`
	BeforeHeader string `json:"before_header,omitempty"`
	AfterHeader  string `json:"after_header,omitempty"`
}

// Warn adds a warning to the result, once.
func (t *Task) Warn(message string) { t.add(&t.warnings, message) }

// Deprecate adds a deprecation notice to the result, once.
func (t *Task) Deprecate(message string) { t.add(&t.deprecations, message) }

// Mask hides a secret wherever it appears in the result, however it is quoted.
func (t *Task) Mask(secret string) { t.add(&t.secrets, strings.TrimSpace(secret)) }

func (t *Task) add(list *[]string, text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.added == nil {
		t.added = map[addition]bool{}
	}
	if key := (addition{list, text}); text != "" && !t.added[key] {
		*list, t.added[key] = append(*list, text), true
	}
}

// render returns the result as one line of JSON.
func (t *Task) render(result Result, failure error) (text []byte, failed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	text, err := t.encode(t.assemble(result, failure))
	if err != nil {
		failure = parallel.Bug(err)
		text, _ = t.encode(t.assemble(Result{Changed: result.Changed}, failure)) // only text and booleans are left
	}
	return text, failure != nil
}

func (t *Task) assemble(result Result, failure error) map[string]any {
	fields := map[string]any{}
	maps.Copy(fields, result.Fields)
	fields["changed"] = result.Changed
	if failure != nil {
		fields["failed"], fields["msg"] = true, console.Message(failure)
	}
	if t.Diff && len(result.Diffs) == 1 {
		fields["diff"] = result.Diffs[0]
	} else if t.Diff && len(result.Diffs) > 1 {
		fields["diff"] = result.Diffs
	}
	var warnings []string
	for _, warning := range t.warnings {
		warnings = append(warnings, console.Text(warning))
	}
	// Ansible prints warnings even under no_log, and ours name what the task was given.
	if t.noLog && warnings != nil {
		warnings = []string{"The task has warnings, which no_log hides."}
	}
	if warnings != nil {
		fields["warnings"] = warnings
	}
	var deprecations []map[string]string
	for _, message := range t.deprecations {
		deprecations = append(deprecations, map[string]string{"msg": message, "version": removalVersion, "collection_name": Collection})
	}
	if deprecations != nil {
		fields["deprecations"] = deprecations
	}
	return fields
}

func (t *Task) encode(fields map[string]any) ([]byte, error) {
	plain, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	var value any
	if err := decode(plain, &value); err != nil {
		return nil, err
	}
	return console.JSON(t.mask(value), "")
}

func (t *Task) mask(value any) any {
	switch value := value.(type) {
	case string:
		if slices.Contains(t.secrets, value) {
			return "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
		}
		if t.underAnsible { // it undoes JSON's escapes before it prints a result or a diff
			return console.Text(t.masked(value))
		}
		return t.masked(value)
	case []any:
		for i, item := range value {
			value[i] = t.mask(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = t.mask(item)
		}
	}
	return value
}

func (t *Task) masked(text string) string { return redact.Secrets(text, redact.Mask, t.secrets...) }
