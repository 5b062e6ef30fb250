package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool/examples/shop"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a starter config and templates",
		Long: `Write a starter config and templates.

It writes mailpool.xml, templates/ and sample params/ into DIR, or into the
working directory. If one of those files or a YAML config is already there, it
writes nothing.`,
		Example: "  mailpool init mail",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.writeStarter(firstArgOr(args, "."))
		},
	}
}

func (a *app) writeStarter(dir string) error {
	var names []string
	// Walking embedded files cannot fail.
	_ = fs.WalkDir(shop.Files, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			names = append(names, filepath.Join(dir, name))
		}
		return nil
	})
	// A new mailpool.xml would also hide a mailpool.yaml.
	for _, name := range append(names, filepath.Join(dir, "mailpool.yaml"), filepath.Join(dir, "mailpool.yml")) {
		if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			return errors.Join(fmt.Errorf("%s is in the way; nothing was written", name), err)
		}
	}
	if err := os.CopyFS(dir, shop.Files); err != nil {
		return err
	}
	for _, name := range names {
		fmt.Fprintln(a.stdout, "wrote", name)
	}
	fmt.Fprintln(a.stdout, "\nTry it, with no server:")
	if filepath.Clean(dir) != "." {
		fmt.Fprintln(a.stdout, "  cd", dir)
	}
	fmt.Fprint(a.stdout, `  mailpool check
  mailpool send welcome --to ada@example.com --param name=Ada --inbox inbox

Then put your SMTP account in mailpool.xml, set SMTP_PASSWORD, and run:
  mailpool check --connect
`)
	return nil
}
