package manual_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestEachTutorialEndsWithItsMailDelivered(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does SSL_CERT_FILE make a program trust the test's server")
	}
	for _, program := range []string{"bash", "curl", "iconv", "openssl"} {
		testenv.Program(t, program)
	}
	for name, wantSubjects := range map[string][]string{
		"go":      {"Welcome, Ada"},
		"service": {"Your login code"},
		"java":    {"春节放假通知", "系统告警", "订单 1042 已发货"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReader(t)
			_, blocks := splitPage(readFile(t, "docs/tutorials/"+name+".md"))
			for _, block := range blocks {
				r.follow(block)
			}
			var subjects []string
			for _, mail := range r.provider.Messages() {
				subjects = append(subjects, mail.Subject)
			}
			slices.Sort(subjects)
			if !slices.Equal(subjects, wantSubjects) {
				t.Errorf("the provider got %q, want %q", subjects, wantSubjects)
			}
		})
	}
}

func TestTheChineseTutorialHasTheSameCode(t *testing.T) {
	_, english := splitPage(readFile(t, "docs/tutorials/java.md"))
	_, chinese := splitPage(readFile(t, "docs/tutorials/java.zh-CN.md"))
	if len(english) == 0 || !slices.Equal(english, chinese) {
		t.Error("the code blocks of java.md and java.zh-CN.md differ")
	}
}

// reader follows a tutorial, from an empty folder.
type reader struct {
	*testing.T
	dir string
	env []string
	// provider is the mail server at which the reader has an account, and account is the variables that name it.
	provider *inbox.Inbox
	account  []string
	// address stands in for the service's usual one, which may be taken.
	address string
	service *harness.Process
	printed string // by the latest commands
}

func newReader(t *testing.T) *reader {
	login := &inbox.Auth{Mechanisms: []string{"PLAIN"}, Username: "shop@example.com", Password: "secret"}
	provider, err := inbox.Start(inbox.Options{Security: inbox.StartTLS, Auth: login})
	harness.Check(t, err)
	t.Cleanup(func() { provider.Close() })

	home := t.TempDir()
	certificate := filepath.Join(home, "ca.pem")
	harness.Check(t, provider.WriteCA(certificate))
	harness.Check(t, os.Symlink(harness.Binary(t), filepath.Join(home, "mailpool")))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	defer listener.Close()
	return &reader{
		T:   t,
		dir: t.TempDir(),
		env: append(os.Environ(),
			"PATH="+home+string(os.PathListSeparator)+os.Getenv("PATH"),
			"SSL_CERT_FILE="+certificate,
			"GOPROXY=off",
			"SMTP_HOST=", "SMTP_PORT="),
		provider: provider,
		account: []string{
			"SMTP_HOST=127.0.0.1",
			fmt.Sprint("SMTP_PORT=", provider.Port()),
			"SMTP_USER=" + login.Username,
			"SMTP_PASSWORD=" + login.Password,
			"MAIL_FROM=shop@example.com",
			"MAIL_TO=you@example.com",
		},
		address: listener.Addr().String(),
	}
}

// follow does what a block asks. CONTRIBUTING.md lists the roles.
func (r *reader) follow(block codeBlock) {
	text := strings.ReplaceAll(block.text, "127.0.0.1:8025", r.address)
	file, isFile := strings.CutPrefix(block.role, "file=")
	switch {
	case isFile:
		harness.Check(r, os.WriteFile(filepath.Join(r.dir, file), []byte(text), 0o644))
	case block.role == "output":
		r.expect(text)
	case block.role == "service":
		r.startService(text)
	case block.role == "yours":
		r.env = append(r.env, r.account...)
	case block.role == "download":
		r.useThisCheckout()
	case block.role == "" && block.language == "sh":
		r.run(text)
	default:
		r.Fatalf("the test does not know what to do with ```%s %s", block.language, block.role)
	}
}

func (r *reader) command(script string) *exec.Cmd {
	cmd := exec.CommandContext(r.Context(), "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir = r.dir
	cmd.Env = r.env
	return cmd
}

// run stays in the folder to which the script has changed.
func (r *reader) run(script string) {
	const mark = "\nfolder: "
	output, err := r.command(script + "printf '" + mark + "%s' \"$PWD\"").CombinedOutput()
	if err != nil {
		r.Fatalf("%s%v\n%s", script, err, output)
	}
	r.printed, r.dir, _ = strings.Cut(string(output), mark)
}

func (r *reader) expect(lines string) {
	for line := range strings.Lines(lines) {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), "…", ".*")
		if !regexp.MustCompile(pattern).MatchString(r.printed) {
			r.Fatalf("the commands did not print %q, but:\n%s", line, r.printed)
		}
	}
}

func (r *reader) startService(command string) {
	if r.service != nil {
		r.service.Stop()
	}
	r.service = harness.StartCommand(r, r.command("exec "+command))
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	harness.Eventually(r, "the service to listen", func() bool {
		response, err := client.Get("http://" + r.address + "/readyz")
		if err == nil {
			response.Body.Close()
		}
		return err == nil || r.service.Exited()
	})
}

// useThisCheckout gives the reader's module, if there is one, this checkout and its dependencies without a download.
func (r *reader) useThisCheckout() {
	if _, err := os.Stat(filepath.Join(r.dir, "go.mod")); err != nil {
		return
	}
	checkout, err := filepath.Abs(root)
	harness.Check(r, err)
	workspace := fmt.Sprintf("go work init . %q\n", checkout)
	r.run("rm -f go.work\n" + workspace)
}
