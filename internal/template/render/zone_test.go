package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/config"
)

func inZone(t *testing.T, r *Renderer, name string) *Renderer {
	t.Helper()
	zoned, err := r.InZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zoned
}

func TestAMessagesZoneOverrulesTheModels(t *testing.T) {
	s := newSite(t, files{
		"a.ftl":  `${at?string("HH:mm")} ${local?datetime?iso_utc}`,
		"a.html": `{{time .at "HH:mm"}} {{datetime .local "yyyy-MM-dd'T'HH:mm:ssX"}}`,
		"a.md":   "---\nsubject: ${at?string('HH:mm')}\n---\n${at?string('HH:mm')}",
	})
	params := map[string]any{"at": "2027-01-15T09:30:00Z", "local": "2027-01-15T09:00:00"}
	for name, want := range map[string]string{
		"a.ftl": "18:30 2027-01-15T00:00:00Z", "a.html": "18:30 2027-01-15T09:00:00&#43;09", "a.md": "18:30",
	} {
		r := s.open("template: " + name + ", time_zone: UTC, date_params: local")
		for _, locale := range []string{"", "de"} {
			out, err := inZone(t, r, "Asia/Tokyo").Render(params, locale)
			if err != nil || !strings.Contains(out.Body, want) || name == "a.md" && out.Subject != want {
				t.Errorf("%s: got %q, %.80q, %v", name, out.Subject, out.Body, err)
			}
			out, err = inZone(t, r, "").Render(params, locale)
			if err != nil || !strings.Contains(out.Body, "09:30") {
				t.Errorf("%s in the model's zone: got %.80q, %v", name, out.Body, err)
			}
		}
	}
}

func TestAZoneFollowsEdits(t *testing.T) {
	s := newSite(t, files{"a.ftl": "old ${.time_zone}"})
	r := s.open("template: a.ftl")
	wantBody(t, inZone(t, r, "Europe/Berlin"), nil, "", "old Europe/Berlin")
	s.save(files{"a.ftl": "new ${.time_zone}"})
	for range settleCalls {
		r.Refresh(NewScan(nil))
	}
	wantBody(t, inZone(t, r, "Europe/Berlin"), nil, "", "new Europe/Berlin")
}

func TestBadZones(t *testing.T) {
	r := newSite(t, nil).open("content: Hello")
	for _, name := range []string{"Mars/Olympus", "Local", "localtime", "../UTC", "Asia//Tokyo", "Asia", "+08:00"} {
		_, err := r.InZone(name)
		wantFault(t, err, "time_zone", name)
	}
}

func TestWhatIsCachedForZonesIsBounded(t *testing.T) {
	r := newSite(t, files{"a.ftl": "Hello"}).open("template: a.ftl")
	for i := range 2 * maxCached {
		wantBody(t, inZone(t, r, fmt.Sprintf("Etc/GMT+%d", i%12)), nil, fmt.Sprintf("en-%03d", i), "Hello")
	}
	n := len(r.current.Load().zoned.entries)
	if n != maxCached {
		t.Errorf("%d translations are cached", n)
	}
}

func TestContentInAZoneKeepsThePublishedBrand(t *testing.T) {
	s := newSite(t, files{"a.html": "a"})
	framed := s.open("template: a.html, time_zone: UTC").WithContentOverlay(Overlay{
		Brand:   &config.Brand{Name: "Published Shop", Footer: "footer.md"},
		Texts:   map[string]string{"footer.md": "Shown in ${.time_zone}"},
		MayRead: func(string) bool { return true },
	})
	for zone, footer := range map[string]string{"": "Shown in UTC", "Asia/Tokyo": "Shown in Asia/Tokyo"} {
		out, err := inZone(t, framed, zone).Content("Hello", nil, "")
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{"Published Shop", footer} {
			if !strings.Contains(out.Body, want) {
				t.Errorf("in the zone %q, the mail lacks %q", zone, want)
			}
		}
	}
}
