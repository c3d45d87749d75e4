package api

import (
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/hstage/hstage/pkg/console"
)

// defaultManager is what the entries of FieldManager are called in a run under another name.
const defaultManager = FieldManager + " (default)"

// ManagerAsRead returns the name under which a field manager is in the objects that the client returns.
// The run's own is always FieldManager there, so that no rule of ownership has to know its name.
func (c *Client) ManagerAsRead(name string) string {
	switch {
	case !c.renames():
		return name
	case name == c.Settings.FieldManager:
		return FieldManager
	case name == FieldManager:
		return defaultManager
	default:
		return name
	}
}

func (c *Client) managerAsSent(name string) string {
	switch name {
	case FieldManager:
		return c.Settings.FieldManager
	case defaultManager:
		return FieldManager
	default:
		return name
	}
}

func (c *Client) renames() bool {
	return c.Settings.FieldManager != "" && c.Settings.FieldManager != FieldManager
}

// withManagers renames the managers in the JSON of an object, a list or a patch.
func (c *Client) withManagers(body []byte, rename func(string) string) ([]byte, error) {
	if !c.renames() {
		return body, nil
	}
	var content any
	if err := utiljson.Unmarshal(body, &content); err != nil {
		return nil, err
	}
	renameManagers(content, rename)
	return console.JSON(content, "")
}

func renameManagers(value any, rename func(string) string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			renameManagers(item, rename)
		}
	case map[string]any:
		if name, named := value["manager"].(string); named && value["fieldsV1"] != nil {
			value["manager"] = rename(name)
			return
		}
		for _, child := range value {
			renameManagers(child, rename)
		}
	}
}
