package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/template/render"
)

type renderFlags struct {
	message            messageFlags
	template, encoding string
	eml                bool
}

func (a *app) renderCommand() *cobra.Command {
	var flags renderFlags
	cmd := &cobra.Command{
		Use:   "render {MODEL | --template FILE}",
		Short: "Print the rendered body of a mail, without sending it",
		Long: `Print the rendered body of a mail, without sending it.

Name a model from the config, or a template file with --template, which needs no
config. The output is exactly the body, or the whole message with --eml.`,
		Example: `  mailpool render welcome --param name=Ada --locale zh-CN
  mailpool render --template order.ftl --encoding GBK --params order.json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeModel,
		RunE: func(cmd *cobra.Command, args []string) error {
			hasModel := len(args) == 1
			hasTemplate := flags.template != ""
			if hasModel == hasTemplate {
				return errors.New("name either a MODEL or a --template FILE")
			}
			msg, err := flags.message.build(cmd.Flags(), a.stdin, firstArgOr(args, "template"))
			if err != nil {
				return err
			}
			return a.render(cmd.Context(), msg, &flags)
		},
	}
	flags.message.register(cmd.Flags())
	cmd.Flags().StringVar(&flags.template, "template", "",
		"render the template in `FILE` without a config; its folder is the root for includes")
	cmd.Flags().StringVar(&flags.encoding, "encoding", "", "the `ENCODING` of the template files, such as GBK")
	cmd.Flags().BoolVar(&flags.eml, "eml", false, "print the whole message with its header, for a mail client to open")
	return cmd
}

func (a *app) render(ctx context.Context, msg mailpool.Message, flags *renderFlags) error {
	if flags.template == "" {
		cfg, err := a.loadConfig(ifItExists)
		if err == nil {
			cfg, err = onlyModel(cfg, msg.Model)
		}
		if err != nil {
			return err
		}
		cfg.Models[0].Encoding = cmp.Or(flags.encoding, cfg.Models[0].Encoding)
		return a.printRendered(ctx, cfg, msg, flags.eml)
	}

	body, contentType, err := render.File(flags.template, msg.Params, msg.Locale, msg.TimeZone, flags.encoding,
		a.privateFilesNear(flags.template)...)
	if err != nil {
		return err
	}
	if !flags.eml {
		_, err = io.WriteString(a.stdout, body)
		return err
	}
	msg.Content = body
	return a.printRendered(ctx, mailpool.Config{
		Servers: []mailpool.ServerConfig{{Name: "none", Host: "smtp.example.com"}},
		Models: []mailpool.ModelConfig{
			{Name: msg.Model, From: "preview@example.com", Subject: "Preview", ContentType: contentType},
		},
	}, msg, true)
}

// privateFilesNear returns the files that the template of --template may not include: the config in use, any config
// beside the template, and the private files that those configs name.
func (a *app) privateFilesNear(template string) (files []string) {
	var configs []string
	inUse, err := a.configPath()
	if err == nil {
		configs = append(configs, inUse)
	}
	for _, name := range defaultConfigs {
		configs = append(configs, filepath.Join(filepath.Dir(template), name))
	}
	for _, path := range configs {
		cfg, err := config.Load(path)
		if err == nil {
			cfg, _ = config.Resolve(cfg)
		}
		files = append(files, config.PrivateFiles(cfg)...)
	}
	return append(files, configs...)
}

func (a *app) printRendered(ctx context.Context, cfg mailpool.Config, msg mailpool.Message, eml bool) error {
	mailer, err := mailpool.New(cfg, mailpool.DryRun(), mailpool.WithLogger(a.logger(slog.LevelWarn)))
	if err != nil {
		return err
	}
	defer mailer.Close(ctx)
	a.borrowEdits(ctx, (*engine.Engine)(mailer), cfg)
	rendered, err := mailer.Render(ctx, msg)
	if err != nil {
		return err
	}
	text := []byte(rendered.Body)
	if eml {
		text, err = rendered.MIME()
		if err != nil {
			return err
		}
	}
	_, err = a.stdout.Write(text)
	return err
}
