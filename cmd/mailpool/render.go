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
	var f renderFlags
	cmd := &cobra.Command{
		Use:   "render {MODEL | --template FILE}",
		Short: "Print a model's body, or a lone template's, exactly as rendered",
		Example: `  mailpool render welcome --param name=Ada --locale zh-CN
  mailpool render --template order.ftl --encoding GBK --params order.json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeModel,
		RunE: func(cmd *cobra.Command, args []string) error {
			if (len(args) == 1) == (f.template != "") {
				return errors.New("name either a MODEL or a --template FILE")
			}
			msg, err := f.message.build(cmd.Flags(), a.stdin, append(args, "template")[0])
			if err != nil {
				return err
			}
			return a.render(cmd.Context(), msg, &f)
		},
	}
	f.message.register(cmd.Flags())
	cmd.Flags().StringVar(&f.template, "template", "",
		"a lone template `FILE`, whose folder is the root; needs no config")
	cmd.Flags().StringVar(&f.encoding, "encoding", "", "the `ENCODING` of the template files, such as GBK")
	cmd.Flags().BoolVar(&f.eml, "eml", false, "print the whole message, headers and all")
	return cmd
}

func (a *app) render(ctx context.Context, msg mailpool.Message, f *renderFlags) error {
	if f.template == "" {
		cfg, err := a.loadConfig(ifItExists)
		if err == nil {
			cfg, err = onlyModel(cfg, msg.Model)
		}
		if err != nil {
			return err
		}
		cfg.Models[0].Encoding = cmp.Or(f.encoding, cfg.Models[0].Encoding)
		return a.printRendered(ctx, cfg, msg, f.eml)
	}

	body, contentType, err := render.File(f.template, msg.Params, msg.Locale, msg.TimeZone, f.encoding,
		a.privateFilesNear(f.template)...)
	if err != nil {
		return err
	}
	if !f.eml {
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

// privateFilesNear returns the config in use and those beside a lone template,
// with the private files of each that can be read.
func (a *app) privateFilesNear(template string) (files []string) {
	var configs []string
	if path, err := a.configPath(); err == nil {
		configs = append(configs, path)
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
	m, err := mailpool.New(cfg, mailpool.DryRun(), mailpool.WithLogger(a.logger(slog.LevelWarn)))
	if err != nil {
		return err
	}
	defer m.Close(ctx)
	a.borrowEdits(ctx, (*engine.Engine)(m), cfg)
	rendered, err := m.Render(ctx, msg)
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
