package main

import (
	"fmt"

	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/mime/compose"
)

// checkKeys reads every DKIM key in each key_dir, and counts the warnings. A service reads a key only when it first
// needs it, and so would find a bad one late.
func (a *app) checkKeys(loaded *setup.Setup) (warnings int) {
	checked := map[*compose.KeyDir]bool{nil: true}
	for _, modelConfig := range loaded.Config.Models {
		dir := loaded.Models[modelConfig.Name].Keys.Dir
		if checked[dir] {
			continue
		}
		checked[dir] = true
		fmt.Fprintln(a.stdout, "key_dir", modelConfig.DKIM.KeyDir)
		a.field("has", plural(len(dir.Domains()), "domain"))
		for _, domain := range dir.Domains() {
			signer, err := dir.Signer(domain)
			if err != nil {
				a.field("warning", err.Error())
				warnings++
			}
			for _, warning := range signer.Warnings() {
				a.field("warning", domain+": "+warning)
				warnings++
			}
		}
	}
	return warnings
}
