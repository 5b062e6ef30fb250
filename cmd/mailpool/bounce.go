package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool/internal/feedback/bounce"
)

func (a *app) bounceCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "bounce FILE…",
		Short: "Read bounces and complaints, and print a line of JSON for each recipient",
		Long: `Read bounces and complaints, and print a line of JSON for each recipient.

Each file holds one message, and - stands for standard input. The command shows
how mailpool would read the message. It needs no config, and changes nothing.`,
		Example: "  mailpool bounce returned.eml",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, files []string) (failed error) {
			for _, file := range files {
				if err := a.printBounce(file); err != nil {
					fmt.Fprintln(a.stderr, "mailpool:", err)
					failed = errReported
				}
			}
			return failed
		},
	}
}

// bounceLine is what "bounce" prints for one recipient.
type bounceLine struct {
	File         string `json:"file"`
	Address      string `json:"address"`
	Kind         string `json:"kind"`
	Status       string `json:"status"`
	Reason       string `json:"reason"`
	ForwardedFor string `json:"forwarded_for,omitempty"`
}

func (a *app) printBounce(file string) error {
	in := a.stdin
	if file != "-" {
		opened, err := os.Open(file)
		if err != nil {
			return err
		}
		defer opened.Close()
		in = opened
	}
	raw, err := io.ReadAll(io.LimitReader(in, bounce.HeadBytes))
	if err != nil {
		return err
	}
	report := bounce.Parse(raw)
	out := json.NewEncoder(a.stdout)
	out.SetEscapeHTML(false)
	if len(report.Recipients) == 0 {
		fmt.Fprintf(a.stderr, "%s: no bounce or complaint in it\n", file)
	}
	for _, r := range report.Recipients {
		line := bounceLine{file, r.Address, r.Kind, r.Status, r.Reason, r.ForwardedFor}
		if err := out.Encode(line); err != nil {
			return err
		}
	}
	return nil
}
