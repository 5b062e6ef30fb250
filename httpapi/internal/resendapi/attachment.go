package resendapi

import (
	"encoding/base64"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/mime/compose"
)

func (r *reader) attachment(path string, object gjson.Result) (file mailpool.Attachment, _ error) {
	err := r.object(path, object, func(name string, value gjson.Result) (err error) {
		field := path + "." + name
		switch name {
		case "content":
			file.Content, err = r.content(field, value)
		case "filename":
			if value.Type != gjson.False { // which is how the SDK for Node says that there is none
				err = readString(field, value, &file.Filename)
			}
		case "content_type":
			err = readString(field, value, &file.ContentType)
		case "content_id", "inline_content_id": // the second is the older name
			err = readString(field, value, &file.CID)
		case "path":
			if value.Raw != `""` {
				err = refuse(InvalidAttachment, "%s is not supported, as no file is ever fetched; give content", field)
			}
		default:
			err = unknownField(field)
		}
		return err
	})
	if err != nil {
		return file, err
	}
	if file.Content == nil {
		return file, refuse(InvalidAttachment, "%s.content is required", path)
	}
	if err := compose.CheckAttachment(file.Filename, file.ContentType, file.CID); err != nil {
		return file, refuse(InvalidAttachment, "%s: %.300v", path, err)
	}
	return file, nil
}

// content reads base64, a list of byte values, or a Buffer as Node writes it: {"type": "Buffer", "data": […]}.
func (r *reader) content(path string, value gjson.Result) (content []byte, err error) {
	switch {
	case value.Type == gjson.String:
		content, err = base64.StdEncoding.DecodeString(value.Str)
		if err != nil {
			return nil, refuse(InvalidAttachment, "%s is not base64: %v", path, err)
		}
		return content, nil
	case value.IsObject():
		err = r.object(path, value, func(name string, item gjson.Result) (err error) {
			switch {
			case name == "data":
				content, err = readBytes(path+".data", item)
			case name != "type" || item.Str != "Buffer":
				err = refuse(InvalidAttachment, `%s is an object, but not {"type": "Buffer", "data": […]}`, path)
			}
			return err
		})
		return content, err
	default:
		return readBytes(path, value)
	}
}

// readBytes reads a list of byte values from valid JSON. It does so by hand, because there may be ten million.
func readBytes(path string, list gjson.Result) ([]byte, error) {
	if !list.IsArray() {
		return nil, refuse(InvalidAttachment, "%s must be base64, or a list of byte values", path)
	}
	content := make([]byte, 0, strings.Count(list.Raw, ",")+1)
	number := 0
	hasDigits := false
	for i := len("["); i < len(list.Raw); i++ {
		c := list.Raw[i]
		switch {
		case c >= '0' && c <= '9' && number*10+int(c-'0') <= math.MaxUint8:
			number = number*10 + int(c-'0')
			hasDigits = true
		case c == ',' || c == ']':
			if hasDigits {
				content = append(content, byte(number))
			}
			number = 0
			hasDigits = false
		case c > ' ':
			return nil, refuse(InvalidAttachment, "%s[%d] must be a whole number from 0 to 255", path, len(content))
		}
	}
	return content, nil
}
