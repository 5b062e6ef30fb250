// Command mailpool sends templated e-mail from the command line, checks and
// previews a configuration, and runs it as a service. See docs/reference/cli.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	_ "time/tzdata" // time_zone must work where the system has no zone files

	"github.com/spf13/cobra"

	_ "github.com/mailpool/mailpool/feedback/imap"
	"github.com/mailpool/mailpool/internal/store"
	_ "github.com/mailpool/mailpool/queue/postgres"
	_ "github.com/mailpool/mailpool/queue/sqlite"
	_ "github.com/mailpool/mailpool/transport/graph"
	_ "github.com/mailpool/mailpool/transport/ses"
)

// version is set by the linker in a release archive.
var version string

const (
	exitOK      = 0
	exitFailure = 1 // something was not sent
	exitUsage   = 2 // bad usage, config or input
	exitWaiting = 3 // the mail is in a durable store, and has yet to be sent
)

// failure marks an error that arose after the input was found valid, so that the command exits with exitFailure.
// Any other error exits with exitUsage, unless it is a fault of the store.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// errorPrefix starts the line that says why a command has failed.
const errorPrefix = "mailpool: "

// errReported makes a command fail without a further message, because it has already printed why.
var errReported = failure{errors.New("reported")}

func init() {
	// The help lists commands in the order in which a newcomer needs them, which is the order they are added in.
	cobra.EnableCommandSorting = false
}

func main() {
	// Sending makes much short-lived garbage over a small heap, so the collector would run all the time. This ballast
	// counts as heap, but is never touched and so takes no memory. A higher GOGC would do the same for small mail,
	// but would multiply the memory that large mail takes.
	if os.Getenv("GOGC") == "" {
		defer runtime.KeepAlive(make([]byte, 16<<20))
	}
	obeyPOSIXZone()
	// The first signal asks for a clean stop. A second one kills.
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restore)
	args := os.Args[1:]
	if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == "sendmail" {
		args = append([]string{"sendmail"}, args...)
	}
	os.Exit(run(ctx, args, os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: newConsole(stderr)}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(a.stderr)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitOK
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(a.stderr, errorPrefix+strings.TrimPrefix(strings.TrimSpace(err.Error()), errorPrefix))
	}
	if exit, ok := errors.AsType[sysexit](err); ok {
		return exit.status
	}
	if errors.As(err, new(failure)) || errors.As(err, new(*store.Fault)) {
		return exitFailure
	}
	return exitUsage
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "mailpool",
		Short: "Send templated e-mail, fast and without losing any",
		Long: `Send templated e-mail, fast and without losing any.

Start with "mailpool demo", which needs no set-up, and then run "mailpool init".

Results go to standard output. Logs and progress go to standard error.

Exit status:
  0  the command succeeded
  1  something was not sent, or a check failed
  2  the command, the config or the input is wrong, and nothing was sent
  3  the mail still waits in a durable store, so do not send it again`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRun: func(*cobra.Command, []string) {
			if err := checkLocalZone(); err != nil {
				fmt.Fprintf(a.stderr, "warning: times are shown in UTC, because %v\n", err)
			}
		},
	}
	root.SetVersionTemplate("mailpool {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %q", err, cmd.CommandPath()+" --help")
	})
	flags := root.PersistentFlags()
	flags.StringVarP(&a.configFlag, "config", "c", "",
		"read the config from `FILE` (default mailpool.xml, mailpool.yaml or mailpool.yml)")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "log in detail")
	flags.Func("log-format", "write logs and errors as `text|json` (default text)", a.setLogFormat)
	_ = root.MarkPersistentFlagFilename("config", "xml", "yaml", "yml")

	addGroup(root, "start", "Getting started:", a.demoCommand(), a.initCommand(), a.checkCommand(), a.dkimCommand())
	addGroup(root, "send", "Sending:", a.renderCommand(), a.sendCommand(), a.sendmailCommand())
	addGroup(root, "service", "Running the service:",
		a.serveCommand(), a.reloadCommand(), a.contentCommand(), a.storeCommand())
	addGroup(root, "queue", "Managing the queue:",
		a.queueCommand(), a.pauseCommand(), a.resumeCommand(), a.eraseCommand())
	addGroup(root, "feedback", "Bounces and suppressions:", a.suppressCommand(), a.bounceCommand())
	return root
}

// addGroup adds commands that the help lists together under a title.
func addGroup(root *cobra.Command, id, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: id, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = id
		root.AddCommand(cmd)
	}
}

// buildVersion returns the linker's version, or else the module's, which "go install" records.
func buildVersion() string {
	if version != "" {
		return version
	}
	info, ok := debug.ReadBuildInfo()
	if ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
