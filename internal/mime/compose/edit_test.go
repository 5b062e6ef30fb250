package compose

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/store"
)

func storedReadyMade(text string) *store.Entry {
	return &store.Entry{Mail: &store.Mail{Raw: true, Body: withCRLF(text)}}
}

func mustRead(t *testing.T, e *store.Entry) Readable {
	t.Helper()
	readable, err := Read(e)
	if err != nil {
		t.Fatal(err)
	}
	return readable
}

func TestTheCallersUnsubscribeLinkIsBlankedHoweverItIsWritten(t *testing.T) {
	const plain = "List-Unsubscribe: <https://example.com/leave?u=ada>\n"
	inBase64 := base64.StdEncoding.EncodeToString([]byte("Go https://example.com/leave?u=ada."))
	for name, mail := range map[string]string{
		"quoted-printable": plain + "Content-Transfer-Encoding: quoted-printable\n\n" +
			"Go https://example.com/le=\nave?u=3Dada.",
		"base64 in a part": plain + "Content-Type: multipart/mixed; boundary=b\n\n--b\n" +
			"Content-Transfer-Encoding: base64\n\n" + inBase64 + "\n--b--\n",
		"encoded words": "List-Unsubscribe: =?utf-8?q?=3Chttps=3A//example=2Ecom/?=\n" +
			" =?utf-8?q?leave=3Fu=3Dada=3E?=\n\n" +
			"Go https://example.com/leave?u=ada.",
		"folded": "List-Unsubscribe: <https://example.com/\n leave?u=ada>\n\nGo https://example.com/leave?u=ada.",
		"mailto": "List-Unsubscribe: <mailto:leave+ada@example.com>\n\nGo mailto:leave+ada@example.com.",
	} {
		e := storedReadyMade(mail)
		DropCallersUnsubscribe(e)
		expect(t, name, mustRead(t, e).Text, "Go about:blank.")
		expect(t, name+": whether the header stays", strings.Contains(e.Mail.Body, "List-Unsubscribe"), false)
	}
}

func TestOtherLinksOutliveTheCallersUnsubscribeLink(t *testing.T) {
	for rest, want := range map[string]string{
		`">`:        `about:blank">`,
		"/":         "about:blank/",
		"。":         "about:blank。",
		"?utm=mail": "about:blank?utm=mail",
		"/orders/7": "https://example.com/account/orders/7",
		"s":         "https://example.com/accounts",
		".html":     "https://example.com/account.html",
	} {
		e := newEntry()
		e.Mail.Headers = []store.Header{{Name: "List-Unsubscribe", Value: "<https://example.com/account>"}}
		e.Mail.Body = "https://example.com/account" + rest
		DropCallersUnsubscribe(e)
		expect(t, "the link before "+rest, e.Mail.Body, want)
	}
}

func TestAMailForAnotherAddressHasNoListForSendGrid(t *testing.T) {
	e := newEntry()
	e.Mail.Headers = []store.Header{{Name: "x-smtpapi", Value: `{"to": ["ada@example.com"]}`}}
	AddressTo(e, address.Address{Addr: "bob@example.com"})
	expect(t, "whether it names her", strings.Contains(string(build(t, e, Options{})), "ada@"), false)
}

func TestAnAttachmentsNameIsReadAsAClientReadsIt(t *testing.T) {
	for parameters, want := range map[string]string{
		`filename*=gbk''%B7%A2%C6%B1.pdf`:                               "发票.pdf",
		`filename=x; FILENAME*=iso-8859-1'de'f%FCr.pdf`:                 "für.pdf",
		`filename*0*=utf-8''%E5%8F; filename*1*=%91; filename*2=".pdf"`: "发.pdf",
		`filename=my invoice.pdf`:                                       "my invoice.pdf",
		`filename==?UTF-8?B?6LSm5Y2VLnBkZg==?=`:                         "账单.pdf",
		`size=1; filename="a; \"b\".pdf"`:                               `a; "b".pdf`,
	} {
		e := storedReadyMade("Content-Disposition: attachment; " + parameters + "\n\n%PDF")
		expect(t, parameters, mustRead(t, e).Attachments[0].Filename, want)
	}
}

func TestTheTextOnEachSideOfAnAttachmentIsRead(t *testing.T) {
	readable := mustRead(t, storedReadyMade("Content-Type: multipart/mixed; boundary=b\n\n"+
		"--b\n\nHere:\n--b\nContent-Type: application/pdf\n\n%PDF\n--b\n\nThe total is 20 EUR.\n--b--\n"))
	expect(t, "the text", readable.Text, "Here:\nThe total is 20 EUR.")
	expect(t, "the attachments", len(readable.Attachments), 1)
}
