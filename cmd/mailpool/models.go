package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
)

func modelNames(cfg mailpool.Config) (names []string) {
	for _, model := range cfg.Models {
		names = append(names, model.Name)
	}
	return names
}

func (a *app) completeModel(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	cfg, err := a.loadConfig(ifItExists)
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return modelNames(cfg), cobra.ShellCompDirectiveNoFileComp
}

// onlyModel narrows a config, so that another model's fault does not stop this one.
func onlyModel(cfg mailpool.Config, name string) (mailpool.Config, error) {
	i := slices.Index(modelNames(cfg), name)
	if i < 0 {
		return cfg, fmt.Errorf("%w %q: the config has %s",
			mailpool.ErrUnknownModel, name, strings.Join(modelNames(cfg), ", "))
	}
	return withoutService(config.Narrowed(cfg, cfg.Models[i:i+1:i+1])), nil
}

// withoutService drops what only "serve" uses, since that may name a model which is gone.
func withoutService(cfg mailpool.Config) mailpool.Config {
	cfg.HTTP = (mailpool.HTTPConfig{})
	if cfg.Submission != nil {
		cfg.Submission = &mailpool.SubmissionConfig{Aliases: cfg.Submission.Aliases}
	}
	return cfg
}

// withoutLocked drops the models whose servers lack credentials, and says why
// for each: a run needs only the credentials that it uses.
func withoutLocked(cfg mailpool.Config) (_ mailpool.Config, locked map[string]error) {
	locked = map[string]error{}
	for _, server := range cfg.Servers {
		_, err := config.Credentials(server)
		for _, model := range cfg.Models {
			if err != nil && slices.Contains(model.Servers, server.Name) {
				locked[model.Name] = err
			}
		}
	}
	for _, model := range cfg.Models {
		if model.List != "" && locked[model.Name] == nil {
			_, locked[model.Name] = config.UnsubscribeSecrets(cfg)
		}
	}
	isLocked := func(m mailpool.ModelConfig) bool { return locked[m.Name] != nil }
	usable := slices.DeleteFunc(slices.Clone(cfg.Models), isLocked)
	return withoutService(config.Narrowed(cfg, usable)), locked
}
