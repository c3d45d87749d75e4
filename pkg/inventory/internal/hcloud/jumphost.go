package hcloud

import (
	"errors"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/hstage/hstage/pkg/hetzner"
)

// jumpHost is [user@]host[:port]. ssh puts it into a shell command, so it holds only characters that mean nothing there.
type jumpHost struct{ user, host, port string }

var userName = regexp.MustCompile(`^\w[\w.-]*$`)

// parseJumpHost does not quote the text in its errors, as someone may have put a password into it.
func parseJumpHost(text string) (jumpHost, error) {
	j := jumpHost{host: strings.TrimSpace(text)}
	if user, rest, found := strings.Cut(j.host, "@"); found {
		if j.user, j.host = user, rest; !userName.MatchString(user) {
			return j, errors.New("bastion's user may have only letters, digits and -_. and must not begin with - or a dot")
		}
	}
	if host, port, err := net.SplitHostPort(j.host); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return j, errors.New("bastion's port must be a number from 1 to 65535; write [USER@]HOST[:PORT]")
		}
		j.host, j.port = host, port
	} else if strings.HasPrefix(j.host, "[") && strings.HasSuffix(j.host, "]") {
		j.host = j.host[1 : len(j.host)-1]
	}
	if ip := net.ParseIP(j.host); ip != nil {
		j.host = ip.String()
	} else if !hetzner.IsHostName(j.host) || strings.Contains(j.host, ".") && strings.Trim(j.host, ".0123456789") == "" {
		return j, errors.New("bastion must be one server's name, domain name or address, as in dev-jump-1 or ops@203.0.113.7:2222")
	}
	return j, nil
}

func (j jumpHost) isAddress() bool { return net.ParseIP(j.host) != nil }

// String returns it as ssh's ProxyJump takes it.
func (j jumpHost) String() string {
	text := j.host
	if strings.Contains(text, ":") {
		text = "[" + text + "]"
	}
	return strings.TrimPrefix(j.user+"@", "@") + text + strings.TrimSuffix(":"+j.port, ":")
}
