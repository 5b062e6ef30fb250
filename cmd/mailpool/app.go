package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/inbox"
)

// app is what every command shares: the standard streams and the global flags.
type app struct {
	stdin  io.Reader
	stdout io.Writer // results
	stderr *console  // logs and progress

	// jsonLog is the true standard error if --log-format is json, and otherwise nil.
	jsonLog *console
	// notesTo, if set, receives the notes that the user must see even when stderr is discarded.
	notesTo io.Writer

	configFlag string
	verbose    bool
	// defaultStore is the SQLite file that is used if the config names no store. loadConfig sets it.
	defaultStore string
}

// defaultConfigs are the files that are tried, in order, if -c is not given.
var defaultConfigs = []string{"mailpool.xml", "mailpool.yaml", "mailpool.yml"}

// presentConfigs returns those of the defaultConfigs that exist.
func presentConfigs() (names []string) {
	for _, name := range defaultConfigs {
		if _, err := os.Stat(name); err == nil {
			names = append(names, name)
		}
	}
	return names
}

func (a *app) configPath() (string, error) {
	if a.configFlag != "" {
		return a.configFlag, nil
	}
	present := presentConfigs()
	if len(present) > 0 {
		return present[0], nil
	}
	return "", errors.New(`there is no mailpool.xml or mailpool.yaml here: name one with -c, or run "mailpool init"`)
}

func (a *app) notes() io.Writer { return cmp.Or[io.Writer](a.notesTo, a.stderr) }

// startEngine starts the engine for a command other than "serve". It logs only errors and the store's own
// messages, such as the progress of a migration.
func (a *app) startEngine(ctx context.Context, cfg config.Config, opts engine.Options) (*engine.Engine, error) {
	opts.Logger = a.logger(slog.LevelError)
	opts.StoreLogger = a.logger(slog.LevelWarn)
	eng, err := engine.New(cfg, opts)
	if err != nil {
		return nil, a.explainStore(err)
	}
	if eng.Durable() {
		suspendBetweenWrites(ctx, eng)
	}
	return eng, nil
}

// startInbox starts the built-in SMTP server for --inbox DIR. With envelopes it also saves each mail's envelope,
// which the dashboard needs to show a Bcc.
func startInbox(dir string, envelopes bool) (*inbox.Inbox, error) {
	in, err := inbox.Start(inbox.Options{Dir: dir, Envelopes: envelopes, Keep: -1})
	if err != nil {
		return nil, fmt.Errorf("--inbox: %w", err)
	}
	return in, nil
}
