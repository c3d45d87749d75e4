package console

import (
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestControlCharactersAreSpelledOut(t *testing.T) {
	const sent = "é\x1b[2J\r\u009b\u202e\tb\nc\n"
	if got, want := Text(sent), `é\x1b[2J\r\u009b\u202e`+"\tb\nc\n"; got != want {
		t.Errorf("Text = %q, want %q", got, want)
	}
	if got, want := Line(sent), `é\x1b[2J\r\u009b\u202e b c`; got != want {
		t.Errorf("Line = %q, want %q", got, want)
	}
}

func TestAPanicBecomesExitCodeOne(t *testing.T) {
	var stderr strings.Builder
	code := func() (code int) {
		defer Recover(&stderr, &code)
		panic("boom")
	}()
	if want := "error: hstage hit a bug (boom); please report it\n"; code != 1 || stderr.String() != want {
		t.Errorf("got exit %d and %q, want 1 and %q", code, stderr.String(), want)
	}
}

func TestAClosedPipeIsNoErrorToShow(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	_, err = writer.WriteString("hosts")
	var stderr strings.Builder
	if code := Fail(&stderr, err); code != 1 || stderr.Len() > 0 {
		t.Errorf("exit %d, %q", code, &stderr)
	}
	if Fail(&stderr, &net.OpError{Op: "write", Err: syscall.EPIPE}); !strings.Contains(stderr.String(), "broken pipe") {
		t.Errorf("a broken connection gives %q", &stderr)
	}
}
