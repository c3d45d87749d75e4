package diff

import (
	"strings"
	"testing"
)

func TestAMisplacedSecretValueIsMasked(t *testing.T) {
	values := map[string]any{"password": "marker"}
	shown := Unified("s", nil, map[string]any{
		"apiVersion": "v1", "kind": "Secret", "stringdata": values,
		"metadata": map[string]any{"name": "database", "stringData": values},
	})
	if strings.Contains(shown, "marker") || strings.Count(shown, "password: '***'") != 2 || !strings.Contains(shown, "name: database") {
		t.Error(shown)
	}
}
