package main

import (
	"fmt"

	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/mime/compose"
)

// checkKeys reads every key in each key_dir, and counts the warnings. A service reads one only when it is needed.
func (a *app) checkKeys(s *setup.Setup) (warnings int) {
	checked := map[*compose.KeyDir]bool{nil: true}
	for _, mc := range s.Config.Models {
		dir := s.Models[mc.Name].Keys.Dir
		if checked[dir] {
			continue
		}
		checked[dir] = true
		fmt.Fprintln(a.stdout, "key_dir", mc.DKIM.KeyDir)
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
