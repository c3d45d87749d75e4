package manifest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/hstage/hstage/internal/textfile"
)

const urlTimeout = 2 * time.Minute

func (p *Parser) loadURL(ctx context.Context, address string) ([]Object, error) {
	name := withoutCredentials(address)
	ctx, cancel := context.WithTimeout(ctx, urlTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("a URL given to -f is not valid")
	}
	client := http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		next.Header.Del("Referer") // it would carry a token in the query to another host
		if len(earlier) >= 10 {
			return errors.New("too many redirects")
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, errors.Unwrap(err)) // the outer error repeats the whole URL
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: the server answered %s", name, response.Status)
	}
	text, err := textfile.Read(response.Body, name, maxFileSize)
	if err != nil {
		return nil, err
	}
	return p.Parse(name, text)
}

// withoutCredentials drops the parts of a URL where passwords and tokens travel.
func withoutCredentials(path string) string {
	address, err := url.Parse(path)
	if err != nil || address.Host == "" {
		return path
	}
	address.User, address.RawQuery = nil, ""
	return address.String()
}
