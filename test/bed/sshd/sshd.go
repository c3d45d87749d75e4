// Package sshd serves real OpenSSH on loopback, for the user who runs the tests. All of its files are
// in a temporary folder, which is the HOME of its sessions too.
package sshd

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/hstage/hstage/test/bed"
)

// Key is a key pair whose private half is in a file.
type Key struct {
	File    string
	Private crypto.Signer
	Public  ssh.PublicKey
}

// NewKey makes an Ed25519 key.
func NewKey(tb testing.TB) Key {
	tb.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	check(tb, err)
	return saveKey(tb, tb.TempDir(), "id", private)
}

func saveKey(tb testing.TB, dir, name string, private crypto.Signer) Key {
	tb.Helper()
	block, err := ssh.MarshalPrivateKey(private, "")
	check(tb, err)
	public, err := ssh.NewPublicKey(private.Public())
	check(tb, err)
	return Key{bed.WriteFile(tb, dir, name, string(pem.EncodeToMemory(block))), private, public}
}

// Options shape a Server. The zero value works.
type Options struct {
	Address string   // in 127.0.0.0/8; by default 127.0.0.1
	Port    int      // by default a free one
	Key     Key      // the one that may log in; by default a new one
	Env     []string // KEY=VALUE for every command, whatever the user's shell sets
	Forward []string // the ADDRESS:PORTs that it may be a bastion for
}

// Server starts one sshd for each connection, as inetd does, so its port is known and its keys can change.
type Server struct {
	Options
	User     string
	Home     string
	HostKeys []ssh.PublicKey // Ed25519, then ECDSA

	tb          testing.TB
	mu          sync.Mutex
	connections []*net.TCPConn
}

// Start serves until the test ends.
func Start(tb testing.TB, options Options) *Server {
	tb.Helper()
	program := bed.Tool(tb, "sshd")
	me, err := user.Current()
	check(tb, err)
	if options.Address = cmp.Or(options.Address, "127.0.0.1"); !net.ParseIP(options.Address).IsLoopback() {
		tb.Fatalf("%s is not on loopback", options.Address)
	}
	if options.Key.File == "" {
		options.Key = NewKey(tb)
	}
	s := &Server{Options: options, User: me.Username, Home: tb.TempDir(), tb: tb}
	s.ReplaceHostKeys()
	config := s.writeConfig()
	if out, err := exec.CommandContext(tb.Context(), program, "-t", "-f", config).CombinedOutput(); err != nil {
		tb.Fatalf("sshd does not start; for root it needs the folder /run/sshd: %v\n%s", err, out)
	}
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", net.JoinHostPort(s.Address, strconv.Itoa(s.Port)))
	check(tb, err)
	s.Port = listener.Addr().(*net.TCPAddr).Port

	log := filepath.Join(s.Home, "sshd.log")
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			s.mu.Lock()
			s.connections = append(s.connections, conn.(*net.TCPConn))
			s.mu.Unlock()
			serving.Go(func() {
				serve(conn.(*net.TCPConn), exec.CommandContext(tb.Context(), program, "-i", "-f", config, "-E", log))
			})
		}
	})
	tb.Cleanup(func() {
		listener.Close()
		s.Disconnect()
		serving.Wait()
		if text, _ := os.ReadFile(log); tb.Failed() {
			tb.Logf("sshd on %s:\n%s", s.Address, text[max(0, len(text)-600):])
		}
	})
	return s
}

func serve(conn *net.TCPConn, sshd *exec.Cmd) {
	defer conn.Close()
	socket, err := conn.File()
	if err != nil {
		return
	}
	defer socket.Close()
	sshd.Stdin, sshd.Stdout = socket, socket
	_ = sshd.Run() // it exits 255 after most connections
}

func (s *Server) writeConfig() string {
	var session strings.Builder
	for _, variable := range append([]string{"HOME=" + s.Home}, s.Env...) {
		fmt.Fprintf(&session, "export '%s'\n", strings.ReplaceAll(variable, "'", `'\''`))
	}
	bed.WriteFile(s.tb, s.Home, "session", session.String()+"cd\nexec sh -c \"$SSH_ORIGINAL_COMMAND\"\n")
	bed.WriteFile(s.tb, s.Home, "authorized_keys", string(ssh.MarshalAuthorizedKey(s.Key.Public)))
	return bed.WriteFile(s.tb, s.Home, "sshd_config", fmt.Sprintf(`HostKey "%[1]s/host_ed25519"
HostKey "%[1]s/host_ecdsa"
AuthorizedKeysFile "%[1]s/authorized_keys"
SetEnv "HOME=%[1]s"
ForceCommand exec sh '%[1]s/session'
PermitOpen %[2]s
PermitListen none
PermitTTY no
PermitUserRC no
AllowAgentForwarding no
AuthenticationMethods publickey
StrictModes no
UsePAM no
UseDNS no
`, s.Home, cmp.Or(strings.Join(s.Forward, " "), "none")))
}

// ReplaceHostKeys makes it another machine at the same address.
func (s *Server) ReplaceHostKeys() {
	s.tb.Helper()
	_, edwards, err := ed25519.GenerateKey(nil)
	check(s.tb, err)
	nist, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(s.tb, err)
	s.HostKeys = []ssh.PublicKey{saveKey(s.tb, s.Home, "host_ed25519", edwards).Public, saveKey(s.tb, s.Home, "host_ecdsa", nist).Public}
}

// Connections counts those made so far.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.connections)
}

// Disconnect breaks the connections that are open.
func (s *Server) Disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.connections {
		_, _ = conn.CloseRead(), conn.CloseWrite() // most have ended already
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
