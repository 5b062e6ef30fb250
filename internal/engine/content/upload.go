package content

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/lazyregexp"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/template/render"
)

// MaxImage is the size in bytes of the largest image that can be published. Each mail carries its images.
const MaxImage = 500_000

// An upload is an image that is named after its content. So it never changes, two editors cannot
// disagree about it, and whoever knows its name has seen it. Any editor may add one.
var uploadName = lazyregexp.New(`^uploads/[a-z0-9-]+-([0-9a-f]{16})\.(png|jpeg|gif)$`)

func isUpload(item string) bool { return uploadName().MatchString(item) }

// An Upload is an image as an item, ready to be among a draft's changes.
type Upload struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

var notInName = lazyregexp.New(`[^a-z0-9]+`)

// NewUpload checks and names an image that is given as a data: URL. It stores nothing.
func NewUpload(filename, url string) (Upload, error) {
	text, format, err := imageText(filename, url)
	if err != nil {
		return Upload{}, err
	}
	if render.IsDamaged(text) {
		return Upload{}, noImage(filename)
	}
	stem := strings.ToLower(strings.TrimSuffix(filename, path.Ext(filename)))
	stem = cmp.Or(strings.Trim(notInName().ReplaceAllString(stem, "-"), "-"), "image")
	name := fmt.Sprintf("uploads/%.30s-%.16s.%s", stem, hashOf(text), format)
	return Upload{Name: name, Text: text}, nil
}

// imageText returns the data: URL that reading the image from a file would give.
func imageText(name, url string) (text, format string, _ error) {
	about := fmt.Sprintf("%.100s", name)
	data, format, err := render.DecodeImage(url)
	if err != nil {
		return "", "", noImage(name)
	}
	if len(data) > MaxImage {
		message := fmt.Sprintf("%s is over the limit of %d kB for an image", about, MaxImage/1000)
		return "", "", &Fault{Kind: "large_image", About: about, Message: message}
	}
	return render.DataURL("."+format, string(data)), format, nil
}

func noImage(name string) *Fault {
	about := fmt.Sprintf("%.100s", name)
	return &Fault{Kind: kindNoImage, About: about, Message: about + " is not a PNG, JPEG or GIF, or is damaged"}
}

// draftUploads lets a draft show the images that it brings, and any that was ever published.
// So an undone version can be brought back with its images.
func (w *Workspace) draftUploads(dr *draft, changes Changes) error {
	for item, e := range w.version.Edits {
		if isUpload(item) && w.text(item) == "" {
			dr.texts[item] = w.layer.texts[e.Text]
		}
	}
	for item, given := range changes {
		if !isUpload(item) || given == nil {
			continue
		}
		text, format, err := imageText(item, *given)
		if err != nil {
			return err
		}
		match := uploadName().FindStringSubmatch(item)
		hashPrefix, extension := match[1], match[2]
		if extension != format || !strings.HasPrefix(string(hashOf(text)), hashPrefix) {
			return fmt.Errorf("%w: %s is not the name of that image", ErrInvalid, item)
		}
		if dr.texts[item] == "" && w.text(item) == "" {
			dr.texts[item] = text
			dr.uploads = append(dr.uploads, item)
		}
	}
	slices.Sort(dr.uploads)
	return nil
}

// keepShownUploads adds the new images that some mail shows to the draft's changes. The others are not published.
func (dr *draft) keepShownUploads(scopes map[string]scope) {
	for _, item := range dr.uploads {
		if len(modelsIncluding(item, scopes)) > 0 {
			dr.changed = append(dr.changed, item)
		}
	}
}

func modelsIncluding(item string, scopes map[string]scope) (models []string) {
	for model, s := range scopes {
		if slices.Contains(s.Includes, item) {
			models = append(models, model)
		}
	}
	slices.Sort(models)
	return models
}

// previewImages returns a mail's inline images as data: URLs, by CID.
func previewImages(files []store.Attachment) map[string]string {
	images := map[string]string{}
	for _, file := range files {
		if file.CID != "" && strings.HasPrefix(file.ContentType, "image/") {
			encoded := base64.StdEncoding.EncodeToString([]byte(file.Content.Data()))
			images[file.CID] = "data:" + file.ContentType + ";base64," + encoded
		}
	}
	return images
}
