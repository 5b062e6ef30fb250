package setup

import (
	"os"
	"slices"
	"strings"
	"sync"
)

// OwnHosts returns the names of this machine, which are the domains at which the aliases apply. A machine may be
// named after the domain that its mail is from. That name is left out, or an alias would take the mail of everyone
// at the domain.
func (s *Setup) OwnHosts() []string {
	if s.Config.Submission == nil || len(s.Config.Submission.Aliases) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(machineNames()), func(name string) bool {
		for _, m := range s.Models {
			if strings.EqualFold(m.Domain, name) {
				return true
			}
		}
		return false
	})
}

// machineNames returns this machine's names. It asks no name server, so that a send never waits for one.
var machineNames = sync.OnceValue(func() []string {
	host, _ := os.Hostname()              // without one, the loopback names are left
	table, _ := os.ReadFile("/etc/hosts") // not every system has it
	return namesOf(host, string(table))
})

// namesOf returns what mail programs may call a machine, given its host name and its hosts file.
func namesOf(host, table string) []string {
	names := []string{"localhost.localdomain", "[127.0.0.1]"}
	if host == "" {
		return names
	}
	host = strings.ToLower(host)
	short, _, _ := strings.Cut(host, ".")
	names = append(names, host, short, short+".localdomain", short+".local")
	for line := range strings.Lines(strings.ToLower(table)) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if !slices.Contains(fields, host) {
			continue
		}
		// The line may also name sites that are served from here, whose mail is not the machine's.
		for _, name := range fields {
			if strings.HasPrefix(name, short+".") {
				names = append(names, name)
			}
		}
	}
	return names
}
