package hetzner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// Get decodes the reply to a GET of path.
func (c *Client) Get(ctx context.Context, path string, reply any) (*hcloud.Response, error) {
	req, err := c.NewRequest(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	return c.Do(req, reply)
}

// Write sends body, which may be nil, to a path below the kind's own, such as "/42/actions/resize". It
// returns the actions that this began, and the id of the resource in the reply, if there is one.
func (k Kind[T]) Write(ctx context.Context, c *Client, method, path string, body any) (actions []*hcloud.Action, id int64, err error) {
	var content io.Reader
	if body != nil {
		text, err := json.Marshal(body)
		if err != nil {
			return nil, 0, err
		}
		content = bytes.NewReader(text)
	}
	req, err := c.NewRequest(ctx, method, "/"+k.Name+"s"+path, content)
	if err != nil {
		return nil, 0, err
	}
	var reply bytes.Buffer
	if _, err := c.Do(req, &reply); err != nil || reply.Len() == 0 {
		return nil, 0, err
	}
	var begun struct {
		Action  schema.Action   `json:"action"`
		Actions []schema.Action `json:"actions"`
		Next    []schema.Action `json:"next_actions"`
	}
	var parts map[string]json.RawMessage
	var record struct{ ID int64 }
	if json.Unmarshal(reply.Bytes(), &begun) != nil || json.Unmarshal(reply.Bytes(), &parts) != nil ||
		parts[k.Name] != nil && json.Unmarshal(parts[k.Name], &record) != nil {
		return nil, 0, uncertainError{fmt.Errorf("%s %s: %w", method, req.URL.Path, errWrongReply)}
	}
	return hcloud.ActionsFromSchema(append(append(begun.Actions, begun.Next...), begun.Action)), record.ID, nil
}
