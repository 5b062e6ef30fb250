package compose

import (
	"errors"
	"fmt"
	"mime"
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/store"
)

const (
	// maxLabel bounds a file name in characters, and a type or CID in bytes.
	maxLabel = 255
	// maxNameSection is how much of a name fits on a line once percent-encoded.
	maxNameSection = 300

	typeBinary = "application/octet-stream"
)

// CheckAttachment reports why an attachment cannot be labelled this way, if it
// cannot. It needs a file name or a CID; the content type is optional.
func CheckAttachment(filename, contentType, cid string) error {
	id := bareCID(cid)
	switch {
	case strings.TrimSpace(filename) == "" && cid == "":
		return errors.New("an attachment needs a filename or a cid")
	case !utf8.ValidString(filename) || strings.ContainsFunc(filename, unicode.IsControl):
		return fmt.Errorf("attachment name %.100q holds a line break, or bytes that are not UTF-8 text", filename)
	case utf8.RuneCountInString(filename) > maxLabel:
		return fmt.Errorf("attachment name %.40q… is longer than %d characters", filename, maxLabel)
	case cid != "" && (id == "" || len(id) > maxLabel || !wire.IsPrintableASCII(id) || strings.ContainsAny(id, " <>")):
		return fmt.Errorf("attachment cid %.100q must be at most %d ASCII characters, without spaces", cid, maxLabel)
	}
	_, err := normalType(contentType)
	return err
}

func bareCID(cid string) string {
	return strings.TrimSuffix(strings.TrimPrefix(cid, "<"), ">")
}

// normalType returns a given content type as a header can hold it.
func normalType(given string) (string, error) {
	if given == "" {
		return "", nil
	}
	mediaType, params, err := mime.ParseMediaType(given)
	delete(params, "name")
	normal := mime.FormatMediaType(mediaType, params)
	if err != nil || !strings.Contains(mediaType, "/") || normal == "" || len(normal) > maxLabel ||
		strings.ContainsFunc(given, unicode.IsControl) {
		return "", fmt.Errorf("attachment content type %.100q is not a media type such as application/pdf", given)
	}
	return normal, nil
}

func (w *writer) attachment(file *store.Attachment) {
	if err := CheckAttachment(file.Filename, file.ContentType, file.CID); err != nil {
		w.fail(err)
		return
	}
	data := file.Content.Data()
	contentType := withMethod(attachmentType(file), data)
	// A Mac writes é as two characters, which Windows shows apart.
	name := norm.NFC.String(file.Filename)
	// RFC 2045 §6.4 forbids base64 for composite types. A mail that cannot go
	// plain travels as a file, which clients still open by its extension.
	plain := strings.HasPrefix(contentType, "message/") && w.canGoPlain(data)
	if !plain && (strings.HasPrefix(contentType, "message/") || strings.HasPrefix(contentType, "multipart/")) {
		contentType = typeBinary
	}

	w.write("Content-Type: ", contentType)
	w.nameParam(name)
	if file.CID != "" {
		w.write(crlf+"Content-ID: <", bareCID(file.CID), ">"+crlf+"Content-Disposition: inline")
	} else {
		w.write(crlf + "Content-Disposition: attachment")
	}
	w.filenameParam(name)
	w.write(crlf)

	if plain {
		w.write(as7bit)
		w.buf = appendCRLF(w.buf, data)
		return
	}
	w.write(asBase64)
	w.encodeFile(data)
}

// isSimpleName reports whether every client reads name right between quotes.
func isSimpleName(name string) bool {
	return !wire.NeedsEncoding(name) && !strings.ContainsAny(name, `"\`)
}

// nameParam puts encoded words between quotes. RFC 2047 forbids that, but it
// is the only form that NetEase and older Outlooks read.
func (w *writer) nameParam(name string) {
	switch {
	case name == "":
	case isSimpleName(name):
		w.write(";"+header.Fold+`name="`, name, `"`)
	default:
		w.write(";" + header.Fold + `name="`)
		w.buf = wire.AppendEncodedWords(w.buf, name, header.Fold)
		w.write(`"`)
	}
}

// filenameParam follows RFC 2231. Clients disagree about its numbered
// sections, so they are used only when one line cannot hold the name.
func (w *writer) filenameParam(name string) {
	switch {
	case name == "":
	case isSimpleName(name):
		w.write(";"+header.Fold+`filename="`, name, `"`)
	case len(name) <= maxNameSection:
		w.write(";" + header.Fold + "filename*=utf-8''")
		w.buf = wire.AppendPercentEncoded(w.buf, name, isUnreserved)
	default:
		charset := "utf-8''" // only the first section names it
		for section := 0; name != ""; section++ {
			n := min(len(name), maxNameSection)
			for n < len(name) && !utf8.RuneStart(name[n]) {
				n--
			}
			w.write(";"+header.Fold+"filename*", strconv.Itoa(section), "*=", charset)
			w.buf = wire.AppendPercentEncoded(w.buf, name[:n], isUnreserved)
			name = name[n:]
			charset = ""
		}
	}
}

func isUnreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '.' || c == '-' || c == '_'
}

// attachmentType is the given type, or else the one that the name implies.
func attachmentType(a *store.Attachment) string {
	data := a.Content.Data()
	given, _ := normalType(a.ContentType)
	if given != "" {
		return withCharset(given, data)
	}
	known := typesByExtension[strings.ToLower(path.Ext(a.Filename))]
	switch {
	case known != "":
		return withCharset(known, data)
	case a.CID != "":
		// An inline image often has no name, and is not shown without a type.
		return http.DetectContentType([]byte(data[:min(len(data), 512)]))
	}
	return typeBinary
}

// withCharset labels UTF-8 text that has no charset, which a reader would take for ASCII or for its own code page.
func withCharset(contentType, data string) string {
	if strings.HasPrefix(contentType, "text/") && !strings.Contains(contentType, "charset=") && utf8.ValidString(data) {
		return contentType + "; charset=utf-8"
	}
	return contentType
}

var calendarMethod = regexp.MustCompile(`(?im)^METHOD:([a-z-]{1,40})\s*$`)

// withMethod repeats a calendar's method in its type, without which it is a file and no invitation (RFC 6047 §2.4).
func withMethod(contentType, data string) string {
	if !strings.HasPrefix(contentType, "text/calendar") || strings.Contains(contentType, "method=") {
		return contentType
	}
	m := calendarMethod.FindStringSubmatch(data)
	if m != nil {
		return contentType + "; method=" + strings.ToUpper(m[1])
	}
	return contentType
}

// typesByExtension stands in for mime.TypeByExtension, whose answers depend on
// the machine: on Windows, a .csv is an Excel workbook.
var typesByExtension = map[string]string{
	".csv":  "text/csv",
	".htm":  "text/html",
	".html": "text/html",
	".ics":  "text/calendar",
	".log":  "text/plain",
	".md":   "text/markdown",
	".tsv":  "text/tab-separated-values",
	".txt":  "text/plain",
	".vcf":  "text/vcard",

	".doc":    "application/msword",
	".docx":   "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
	".eml":    "message/rfc822",
	".epub":   "application/epub+zip",
	".json":   "application/json",
	".odp":    "application/vnd.oasis.opendocument.presentation",
	".ods":    "application/vnd.oasis.opendocument.spreadsheet",
	".odt":    "application/vnd.oasis.opendocument.text",
	".ofd":    "application/ofd",
	".pdf":    "application/pdf",
	".pkpass": "application/vnd.apple.pkpass",
	".ppt":    "application/vnd.ms-powerpoint",
	".pptx":   "application/vnd.openxmlformats-officedocument.presentationml.presentation",
	".rtf":    "application/rtf",
	".xls":    "application/vnd.ms-excel",
	".xlsx":   "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	".xml":    "application/xml",

	".7z":  "application/x-7z-compressed",
	".gz":  "application/gzip",
	".rar": "application/vnd.rar",
	".tar": "application/x-tar",
	".tgz": "application/gzip",
	".zip": "application/zip",

	".avif": "image/avif",
	".bmp":  "image/bmp",
	".gif":  "image/gif",
	".heic": "image/heic",
	".jpeg": "image/jpeg",
	".jpg":  "image/jpeg",
	".png":  "image/png",
	".svg":  "image/svg+xml",
	".tif":  "image/tiff",
	".tiff": "image/tiff",
	".webp": "image/webp",

	".m4a": "audio/mp4",
	".mov": "video/quicktime",
	".mp3": "audio/mpeg",
	".mp4": "video/mp4",
	".wav": "audio/wav",
}
