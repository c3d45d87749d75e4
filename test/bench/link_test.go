package bench_test

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

// slowLink returns a kubeconfig that reaches the cluster over a link with that round trip. It delays
// bytes, so TLS and HTTP/2 are the API server's own.
func slowLink(b *testing.B, c *cluster.Cluster, roundTrip time.Duration) string {
	b.Helper()
	listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { listener.Close() })
	server := strings.TrimPrefix(c.Config.Host, "https://")
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := new(net.Dialer).DialContext(b.Context(), "tcp", server)
			if err != nil {
				near.Close()
				continue
			}
			go delay(near, far, roundTrip/2)
			go delay(far, near, roundTrip/2)
		}
	}()
	return bed.WriteFile(b, b.TempDir(), "kubeconfig", strings.Replace(read(b, c.Kubeconfig), server, listener.Addr().String(), 1))
}

func delay(from, to net.Conn, by time.Duration) {
	type packet struct {
		due  time.Time
		data []byte
	}
	wire := make(chan packet, 4096)
	defer close(wire)
	go func() {
		defer to.Close()
		for p := range wire {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the reading side ends the link
		}
	}()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		wire <- packet{time.Now().Add(by), slices.Clone(buffer[:n])}
	}
}
