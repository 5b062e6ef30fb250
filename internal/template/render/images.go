package render

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	_ "image/gif"  // registers its decoder
	_ "image/jpeg" // the same
	_ "image/png"  // the same
	"io/fs"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/template/markdown"
)

// imagePath captures the path of an image, or of a link's definition that ends as an image's does.
// A path with a param in it, or a scheme, is no file.
var imagePath = regexp.MustCompile(`(?im)!\[(?:[^\[\]\n]|\[[^\]\n]*\])*\]\(\s*` +
	`(?:<([^<>{}:\n#@][^<>{}:\n]*)>|((?:[^\s<>(){}:]|\([^\s<>(){}:]*\))+)[\s)])` +
	`|^[ \t>]*\[[^\]\n]+\]:[ \t]*(?:<([^<>{}:\n]+\.(?:png|jpe?g|gif))>|([^\s<>{}:]+\.(?:png|jpe?g|gif)))(?:\s|$)`)

// codeOrEscapedImage matches the places where Markdown only speaks of an image, and does not show it.
var codeOrEscapedImage = regexp.MustCompile("(?s)```.*?```|~~~.*?~~~|`[^`\n]*`|\\\\!")

// loadImages reads the images whose paths are written out in the mail's Markdown. A path starts at its file's folder.
func (m *markdownMail) loadImages() error {
	texts := map[string]string{}
	for name, src := range m.version.files.sources() {
		// Another translation's file is not this mail's, but an include may be.
		original, _ := splitTranslation(name)
		isPart := original == m.version.body || original == m.version.brand.footer
		if !isPart && m.body != nil && (hasExtension(name, ".md") || hasFreeMarkerExtension(name)) {
			texts[name] = src.text
		}
	}
	for _, source := range m.sources {
		texts[source.name] = source.text
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		text := withoutMatches(codeOrEscapedImage, withoutMatches(commentOrLiteral, texts[name]))
		for _, at := range imagePath.FindAllStringIndex(text, -1) {
			written := cmp.Or(imagePath.FindStringSubmatch(text[at[0]:at[1]])[1:]...)
			if strings.HasPrefix(written, "//") {
				continue
			}
			loaded, err := m.loadImage(resolveImage(name, written))
			if err != nil {
				return fmt.Errorf("%s:%d: the image %s: %w", name, lineAt(text, at[0]), written, err)
			}
			if other, taken := m.converter.Images[written]; taken && other != loaded {
				return fmt.Errorf("%s:%d: another file of this mail means another image by %s: start the path with /",
					name, lineAt(text, at[0]), written)
			}
			m.converter.Images[written] = loaded
		}
	}
	return nil
}

func resolveImage(file, written string) string {
	decoded, err := url.PathUnescape(written)
	if err == nil {
		written = decoded
	}
	if name, rooted := strings.CutPrefix(written, "/"); rooted {
		return path.Clean(name)
	}
	return path.Join(path.Dir(file), written)
}

var errNoImage = errors.New("it is not a PNG, JPEG or GIF file")

func imageHeader(data []byte) (size image.Config, format string, _ error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || size.Width == 0 || size.Height == 0 {
		return image.Config{}, "", errNoImage
	}
	return size, format, nil
}

// loadImage reads an image, in the mail's locale if the file has a translation, and adds it to the mail's files.
func (m *markdownMail) loadImage(name string) (markdown.Image, error) {
	if !IsImage(name) {
		return markdown.Image{}, errNoImage
	}
	var data []byte
	var err error
	for _, candidate := range m.locale.candidates(name) {
		data, err = m.version.files.image(candidate)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return markdown.Image{}, err
	}
	size, format, err := imageHeader(data)
	if err != nil {
		return markdown.Image{}, err
	}
	// Named by its content, it cannot be taken for an attachment of the message's own.
	digest := sha256.Sum256(data)
	cid := fmt.Sprintf("image-%x", digest[:8])
	m.files[cid] = store.Attachment{
		Filename:    path.Base(name),
		ContentType: "image/" + format,
		CID:         cid,
		Content:     store.NewBlob(data),
	}
	return markdown.Image{CID: cid, Width: size.Width, Height: size.Height}, nil
}
