package render

import (
	"bytes"
	"encoding/base64"
	"image"
	"path"
	"strings"
)

// Among the texts of an overlay, an image is a data: URL.

var imageFormats = map[string]string{".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif"}

func formatByName(file string) string { return imageFormats[strings.ToLower(path.Ext(file))] }

// IsImage reports whether a file is named as a PNG, JPEG or GIF is.
func IsImage(file string) bool { return formatByName(file) != "" }

// DataURL returns an image file as an overlay has it.
func DataURL(file, raw string) string {
	return "data:image/" + formatByName(file) + ";base64," + base64.StdEncoding.EncodeToString([]byte(raw))
}

// DecodeImage returns the bytes in a data: URL, and their format: png, jpeg or gif. It fails for anything else.
func DecodeImage(url string) (data []byte, format string, _ error) {
	_, encoded, _ := strings.Cut(url, ";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, "", errNoImage
	}
	_, format, err = imageHeader(data)
	if err != nil || !IsImage("."+format) {
		return nil, "", errNoImage
	}
	return data, format, nil
}

// maxCheckedPixels bounds the memory of [IsDamaged], since a small file can hold a vast image.
const maxCheckedPixels = 8 << 20

// IsDamaged reads all of an image that [DecodeImage] has taken by its header. A vast one passes unread.
func IsDamaged(url string) bool {
	data, _, _ := DecodeImage(url)
	size, _, err := imageHeader(data)
	if err == nil && size.Width <= maxCheckedPixels/size.Height {
		_, _, err = image.Decode(bytes.NewReader(data))
	}
	return err != nil
}
