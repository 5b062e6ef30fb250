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

// onlyModel returns the config with only the named model, so that a mistake in another model does not stop this one.
func onlyModel(cfg mailpool.Config, name string) (mailpool.Config, error) {
	i := slices.Index(modelNames(cfg), name)
	if i < 0 {
		return cfg, fmt.Errorf("%w %q: the config has %s",
			mailpool.ErrUnknownModel, name, strings.Join(modelNames(cfg), ", "))
	}
	return withoutService(config.Narrowed(cfg, cfg.Models[i:i+1:i+1])), nil
}

// withoutService drops the settings that only "serve" uses, since they may name a model that has been left out.
func withoutService(cfg mailpool.Config) mailpool.Config {
	cfg.HTTP = mailpool.HTTPConfig{}
	if cfg.Submission != nil {
		cfg.Submission = &mailpool.SubmissionConfig{Aliases: cfg.Submission.Aliases}
	}
	return cfg
}

// withoutModelsLackingSecrets drops the models that lack a server's credentials or the secret for unsubscribe links,
// so that a run needs only the secrets that it uses. It also returns what each of those models lacks.
func withoutModelsLackingSecrets(cfg mailpool.Config) (_ mailpool.Config, missingSecrets map[string]error) {
	missingSecrets = map[string]error{}
	for _, server := range cfg.Servers {
		_, err := config.Credentials(server)
		for _, model := range cfg.Models {
			if err != nil && slices.Contains(model.Servers, server.Name) {
				missingSecrets[model.Name] = err
			}
		}
	}
	for _, model := range cfg.Models {
		if model.List != "" && missingSecrets[model.Name] == nil {
			_, missingSecrets[model.Name] = config.UnsubscribeSecrets(cfg)
		}
	}
	lacksSecret := func(m mailpool.ModelConfig) bool { return missingSecrets[m.Name] != nil }
	usable := slices.DeleteFunc(slices.Clone(cfg.Models), lacksSecret)
	return withoutService(config.Narrowed(cfg, usable)), missingSecrets
}
