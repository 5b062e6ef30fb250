package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/batch"
	"github.com/mailpool/mailpool/internal/engine/intake"
)

// messageFlags are the flags that describe a message. "send" and "render" share them.
type messageFlags struct {
	mailpool.Message
	paramFile   string
	params      []string
	attach      []string
	headers     []string
	contentFile string
}

func (f *messageFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.To, "to", nil, "send to `ADDRESS`, or to a list of addresses; repeatable")
	flags.StringArrayVar(&f.Cc, "cc", nil, "send a copy to `ADDRESS`; repeatable")
	flags.StringArrayVar(&f.Bcc, "bcc", nil, "send a blind copy to `ADDRESS`; repeatable")
	flags.StringVar(&f.From, "from", "", "send from `ADDRESS`, which the model's senders or key_dir must allow")
	flags.StringVar(&f.ReplyTo, "reply-to", "", "have replies go to `ADDRESS` instead of the model's reply_to")
	flags.StringArrayVar(&f.params, "param", nil,
		"set one template param to text, as `KEY=VALUE`; repeatable, and overrides --params")
	flags.StringVar(&f.paramFile, "params", "",
		"read the template params from a JSON object in `FILE`, or from standard input with -")
	flags.StringVar(&f.Subject, "subject", "", "use `TEXT` instead of the model's subject")
	flags.StringVar(&f.Content, "content", "", "use `TEXT` as the body instead of the model's template")
	flags.StringVar(&f.contentFile, "content-file", "",
		"read the body from `FILE`, in UTF-8, or from standard input with -")
	flags.StringVar(&f.ContentType, "content-type", "",
		"the `TYPE` of the body that you give, such as text/plain (default: by the file's extension, or the model's)")
	flags.BoolVar(&f.Fixed, "fixed", false, "use the model's fixed content instead of its template")
	flags.StringVar(&f.Locale, "locale", "", "use the translation for `LOCALE`, such as zh-CN")
	flags.StringVar(&f.TimeZone, "time-zone", "", "show the dates in the mail in `ZONE`, such as Asia/Shanghai")
	flags.StringArrayVar(&f.attach, "attach", nil,
		"attach `FILE`, which the HTML can show as an image by cid: and its name; repeatable")
	flags.StringArrayVar(&f.headers, "header", nil, "add a header field, as `NAME:VALUE`; repeatable")
}

// build returns the message that the flags describe. It reads the files that they name.
func (f *messageFlags) build(flags *pflag.FlagSet, stdin io.Reader, model string) (mailpool.Message, error) {
	msg := f.Message
	msg.Model = model
	if flags.Changed("content") && strings.TrimSpace(msg.Content) == "" {
		return msg, errors.New("--content is empty")
	}
	if flags.Changed("from") && strings.TrimSpace(msg.From) == "" {
		return msg, errors.New("--from is empty")
	}
	if flags.Changed("content-file") {
		if err := f.readContent(&msg, stdin); err != nil {
			return msg, fmt.Errorf("--content-file: %w", err)
		}
	}
	for _, header := range f.headers {
		separator := strings.IndexAny(header, ":=")
		if separator < 0 {
			return msg, fmt.Errorf("--header %q is not NAME:VALUE", header)
		}
		if msg.Headers == nil {
			msg.Headers = map[string]string{}
		}
		msg.Headers[strings.TrimSpace(header[:separator])] = strings.TrimSpace(header[separator+1:])
	}
	for _, path := range f.attach {
		file, err := batch.ReadAttachment(path)
		if err != nil {
			return msg, err
		}
		msg.Attachments = append(msg.Attachments, file)
	}
	if f.paramFile == "" && len(f.params) == 0 {
		return msg, nil
	}
	params, err := readParams(f.paramFile, stdin)
	if err != nil {
		return msg, err
	}
	for _, pair := range f.params {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" || !utf8.ValidString(pair) {
			return msg, fmt.Errorf("--param %q is not KEY=VALUE, in UTF-8", pair)
		}
		object, _ := json.Marshal(map[string]string{key: value}) // strings cannot fail
		params = batch.Overlay(params, object)
	}
	msg.Params = params
	return msg, nil
}

func (f *messageFlags) readContent(msg *mailpool.Message, stdin io.Reader) error {
	if msg.Content != "" {
		return errors.New("it does not go with --content")
	}
	if f.contentFile == "-" && f.paramFile == "-" {
		return errors.New("--params reads standard input too")
	}
	text, err := readText(f.contentFile, stdin)
	if err == nil && len(bytes.TrimSpace(text)) == 0 {
		return fmt.Errorf("%s is empty", f.contentFile)
	}
	byExtension := map[string]string{
		".txt": "text/plain", ".html": "text/html", ".htm": "text/html", ".md": "text/markdown",
	}
	msg.Content = string(text)
	msg.ContentType = cmp.Or(msg.ContentType, byExtension[strings.ToLower(filepath.Ext(f.contentFile))])
	return err
}

// readText reads a file or, for "-", standard input.
func readText(path string, stdin io.Reader) ([]byte, error) {
	if path == "-" {
		return intake.ReadText(stdin, path)
	}
	return intake.ReadFile(path, path)
}

func readParams(path string, stdin io.Reader) (json.RawMessage, error) {
	if path == "" {
		return nil, nil
	}
	text, err := readText(path, stdin)
	if err != nil {
		return nil, fmt.Errorf("--params: %w", err)
	}
	return intake.ParseParams(text, path)
}
