package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestSendAtIsReadInTheZoneThatTZGives(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no TZ")
	}
	p := newProject(t, inbox.Options{})
	p.configure("", "store: sqlite:mail.db\n")
	sendAt := func(tz, at string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), binary(t),
			"send", "closed", "--to", "a@example.com", "--enqueue", "--json", "--send-at", at)
		cmd.Dir = p.dir
		cmd.Env = append(os.Environ(), "TZ="+tz)
		return cmd.Output()
	}
	for _, c := range []struct{ tz, at, want string }{
		{"CST-8", "2099-01-01T09:00", "2099-01-01T01:00:00Z"},
		{"<+0530>-5:30", "2099-01-01T09:00", "2099-01-01T03:30:00Z"},
		{"CET-1CEST,M3.5.0,M10.5.0/3", "2099-07-01T09:00", "2099-07-01T07:00:00Z"},
		{"Mars/Olympus", "2099-01-01T09:00+08:00", "2099-01-01T01:00:00Z"},
		// The clocks skip these times, west and east of Greenwich.
		{"America/New_York", "2099-03-08T02:30", "2099-03-08T07:30:00Z"},
		{"Europe/Berlin", "2099-03-29T02:30", "2099-03-29T01:30:00Z"},
		{"America/Havana", "2099-03-08", "2099-03-08T05:00:00Z"},
	} {
		var status mailpool.Status
		out, err := sendAt(c.tz, c.at)
		if err == nil {
			err = json.Unmarshal(out, &status)
		}
		got := status.SendAt.UTC().Format(time.RFC3339)
		if err != nil || got != c.want {
			t.Errorf("%s in %s is %s, want %s; error: %v", c.at, c.tz, got, c.want, err)
		}
	}

	_, err := sendAt("Mars/Olympus", "2099-01-01T09:00")
	exit, _ := err.(*exec.ExitError) //nolint:errorlint // Output does not wrap it
	if exit == nil || exit.ExitCode() != exitUsage || !strings.Contains(string(exit.Stderr), "TZ=Mars/Olympus") {
		t.Errorf("got %v, want a refusal that names TZ", err)
	}
}
