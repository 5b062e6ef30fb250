package resendapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/template/values"
)

// maxBatch is Resend's limit too. A batch is held in memory whole, rendered, until all of it has been checked.
const maxBatch = 100

// ReadMail reads the body of POST /emails. The message's model is the one that its template names, or else model.
func ReadMail(body []byte, model string) (mailpool.Message, error) {
	object, err := parse(body)
	if err != nil {
		return mailpool.Message{}, err
	}
	return new(reader).mail(object, model)
}

// BatchItem is one mail of a batch, or what is wrong with it.
type BatchItem struct {
	Message mailpool.Message
	Err     error
}

// ReadBatch reads the body of POST /emails/batch. It fails only for a fault of the whole.
func ReadBatch(body []byte, model string) ([]BatchItem, error) {
	list, err := parse(body)
	if err != nil {
		return nil, err
	}
	var r reader
	var items []BatchItem
	err = r.list("a batch", list, func(_ string, object gjson.Result) error {
		if len(items) == maxBatch {
			message := fmt.Sprintf("a batch holds at most %d emails", maxBatch)
			return &Error{StatusCode: http.StatusRequestEntityTooLarge, Name: ValidationError, Message: message}
		}
		message, err := r.mail(object, model)
		if errors.Is(err, errTooManyValues) {
			return err
		}
		items = append(items, BatchItem{message, err})
		return nil
	})
	return items, err
}

// ReadUpdate reads the body of PATCH /emails/{id}, and returns the mail's new time.
func ReadUpdate(body []byte, id string) (sendAt time.Time, _ error) {
	object, err := parse(body)
	if err != nil {
		return sendAt, err
	}
	err = new(reader).object("the body", object, func(name string, value gjson.Result) error {
		switch {
		case name == "scheduled_at":
			return readTime(name, value, &sendAt)
		case name != "id": // which the SDK for Go repeats
			return unknownField(name)
		case value.Str != id:
			return invalid("id differs from the one in the path")
		}
		return nil
	})
	if err == nil && sendAt.IsZero() {
		return sendAt, missing("scheduled_at")
	}
	return sendAt, err
}

func (r *reader) mail(object gjson.Result, model string) (mailpool.Message, error) {
	var m mailpool.Message
	err := r.object("an email", object, func(name string, value gjson.Result) error {
		return r.setField(&m, name, value)
	})
	if err != nil {
		return m, err
	}
	if err := checkRequired(&m); err != nil {
		return m, err
	}
	// With content and its type, neither the model's template nor its Markdown comes into play.
	switch {
	case m.Model != "":
	case isBlank(m.Content):
		m.Content, m.ContentType, m.Text = m.Text, "text/plain", ""
	default:
		m.ContentType = "text/html"
	}
	m.Model = cmp.Or(m.Model, model)
	return m, nil
}

// checkRequired takes a message that has a model only if the request names a template.
func checkRequired(m *mailpool.Message) error {
	hasTemplate := m.Model != ""
	switch {
	case isBlank(strings.Join(m.To, "")):
		return missing("to")
	case hasTemplate && (m.Content != "" || m.Text != ""):
		return invalid("template does not go with html or text")
	case hasTemplate:
		return nil
	case m.From == "":
		return missing("from")
	case m.Subject == "":
		return missing("subject")
	case isBlank(m.Content) && isBlank(m.Text):
		return missing("one of html, text and template")
	}
	return nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func (r *reader) setField(m *mailpool.Message, name string, value gjson.Result) error {
	switch name {
	case "from":
		return readString(name, value, &m.From)
	case "to":
		return r.addresses(name, value, &m.To)
	case "cc":
		return r.addresses(name, value, &m.Cc)
	case "bcc":
		return r.addresses(name, value, &m.Bcc)
	case "reply_to":
		var list []string
		err := r.addresses(name, value, &list)
		m.ReplyTo = strings.Join(list, ", ")
		return err
	case "subject":
		return readString(name, value, &m.Subject)
	case "html":
		return readString(name, value, &m.Content)
	case "text":
		return readString(name, value, &m.Text)
	case "scheduled_at":
		return readTime(name, value, &m.SendAt)
	case "headers":
		return r.headers(m, value)
	case "template":
		return r.template(m, value)
	case "tags":
		return r.list(name, value, func(path string, tag gjson.Result) error { return r.addTag(m, path, tag) })
	case "attachments":
		return r.list(name, value, func(path string, object gjson.Result) error {
			file, err := r.attachment(path, object)
			m.Attachments = append(m.Attachments, file)
			return err
		})
	case "topic_id":
		return invalid("topic_id is not supported; send as a model that has a list")
	default:
		return unknownField(name)
	}
}

func (r *reader) addresses(path string, value gjson.Result, into *[]string) error {
	add := func(path string, item gjson.Result) error {
		var text string
		err := readString(path, item, &text)
		*into = append(*into, text)
		return err
	}
	if value.IsArray() {
		return r.list(path, value, add)
	}
	return add(path, value)
}

func (r *reader) headers(m *mailpool.Message, object gjson.Result) error {
	m.Headers = map[string]string{}
	return r.object("headers", object, func(name string, value gjson.Result) error {
		var text string
		err := readScalar("headers."+name, value, &text)
		m.Headers[strings.Clone(name)] = text
		return err
	})
}

func (r *reader) template(m *mailpool.Message, object gjson.Result) error {
	err := r.object("template", object, func(name string, value gjson.Result) error {
		switch {
		case name == "id":
			return readString("template.id", value, &m.Model)
		case name != "variables":
			return unknownField("template." + name)
		case value.IsObject():
			m.Params = json.RawMessage(value.Raw)
		case !intake.IsEmptyList(value.Raw):
			return invalid("template.variables must be an object")
		}
		return nil
	})
	if err == nil && m.Model == "" {
		return missing("template.id")
	}
	return err
}

// addTag makes one of Resend's tags an entry in the message's metadata. If there is room, it also
// becomes the tag NAME:VALUE, since mail can be searched by its tags and not by its metadata.
func (r *reader) addTag(m *mailpool.Message, path string, object gjson.Result) error {
	var tag Tag
	err := r.object(path, object, func(name string, value gjson.Result) error {
		switch name {
		case "name":
			return readString(path+".name", value, &tag.Name)
		case "value":
			return readScalar(path+".value", value, &tag.Value)
		default:
			return unknownField(path + "." + name)
		}
	})
	_, repeated := m.Metadata[tag.Name]
	switch {
	case err != nil:
		return err
	case tag.Name == "":
		return missing(path + ".name")
	case repeated:
		return invalid("%s.name %.40q is that of an earlier tag", path, tag.Name)
	case m.Metadata == nil:
		m.Metadata = map[string]string{}
	}
	m.Metadata[tag.Name] = tag.Value
	searchable := tag.Name + ":" + tag.Value
	if len(m.Tags) < intake.MaxTags && intake.CheckTag(searchable) == nil {
		m.Tags = append(m.Tags, searchable)
	}
	return nil
}

func readTime(path string, value gjson.Result, into *time.Time) error {
	var text string
	err := readString(path, value, &text)
	if text == "" {
		return err
	}
	at, ok := values.ParseTime(text, time.UTC)
	if !ok || !at.HasDate || !at.HasZone {
		return invalid("%s %.40q is not an ISO 8601 time with a zone, such as 2027-01-01T09:00:00Z; "+
			"times in words are not supported", path, text)
	}
	*into = at.Time
	return nil
}
