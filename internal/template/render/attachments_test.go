package render

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAnAttachmentFollowsItsFile(t *testing.T) {
	s := newSite(t, files{"a.html": "Hello", "files/terms.pdf": "\xff1"})
	r := s.open("template: a.html, attachments: files/terms.pdf")
	overlaid, err := r.Overlaid(Overlay{MayRead: func(file string) bool { return file == "a.html" }})
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{"\xff22", ""} { // an empty file is half saved
		s.save(files{"files/terms.pdf": saved})
		for range settleCalls {
			r.Refresh(NewScan(nil))
		}
		for _, r := range []*Renderer{r, overlaid} {
			got := r.Attachments()
			if len(got) != 1 || got[0].Filename != "terms.pdf" || got[0].Content.Data() != "\xff22" {
				t.Errorf("after %q: got %v", saved, got)
			}
		}
	}
}

func TestFilesThatCannotBeAttached(t *testing.T) {
	large := strings.Repeat("x", 9<<20)
	s := newSite(t, files{"key.pem": "secret", "empty.pdf": "", "1.pdf": large, "2.pdf": large, "3.pdf": large})
	s.Private = []string{filepath.Join(s.Dir, "key.pem")}
	for list, want := range map[string]string{
		"key.pem":               "attachments: key.pem: refused",
		"gone.pdf":              "attachments: gone.pdf: ",
		"empty.pdf":             "attachments: empty.pdf: the file is empty",
		"[1.pdf, 2.pdf, 3.pdf]": "over 24 MB",
	} {
		_, err := s.load("attachments: " + list)
		wantFault(t, err, want)
	}
}

func TestAnAttachedImageIsNotWarnedOf(t *testing.T) {
	s := newSite(t, files{"a.html": `<img src="cid:our%20logo.png"><img src="cid:seal.png">`, "i/our logo.png": "PNG"})
	got := s.open("template: a.html, attachments: i/our logo.png").UnattachedImages("")
	if len(got) != 1 || !strings.Contains(got[0], "cid:seal.png") {
		t.Errorf("got %q", got)
	}
}
