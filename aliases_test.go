package mailpool_test

import (
	"os"
	"reflect"
	"regexp"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/mailpooltest"
)

// go doc does not show the fields behind an alias of an internal type, so the alias's comment has to.
func TestAliasesOfInternalTypesListTheirFields(t *testing.T) {
	for _, alias := range []struct {
		file, name string
		of         reflect.Type
	}{
		{"message.go", "Attachment", reflect.TypeFor[mailpool.Attachment]()},
		{"events.go", "Event", reflect.TypeFor[mailpool.Event]()},
		{"stats.go", "WebhookStats", reflect.TypeFor[mailpool.WebhookStats]()},
		{"stats.go", "MailboxStats", reflect.TypeFor[mailpool.MailboxStats]()},
		{"mailpooltest/mailpooltest.go", "Message", reflect.TypeFor[mailpooltest.Message]()},
		{"mailpooltest/mailpooltest.go", "Attachment", reflect.TypeFor[mailpooltest.Attachment]()},
	} {
		source, err := os.ReadFile(alias.file)
		if err != nil {
			t.Fatal(err)
		}
		comment := regexp.MustCompile(`(//.*\n)+type ` + alias.name + ` `).Find(source)
		for field := range alias.of.Fields() {
			if field.IsExported() && !regexp.MustCompile(`//\t`+field.Name+` `).Match(comment) {
				t.Errorf("%s: the comment on %s does not list the field %s", alias.file, alias.name, field.Name)
			}
		}
	}
}
