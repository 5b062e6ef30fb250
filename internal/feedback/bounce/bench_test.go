package bounce

import "testing"

func BenchmarkIsHard(b *testing.B) {
	for name, reply := range map[string]string{
		"short": "550 5.1.1 <ada@example.com>: Recipient address rejected: User unknown in virtual mailbox table",
		"long": "550-5.1.1 The email account that you tried to reach does not exist. Please try\n" +
			"550-5.1.1 double-checking the recipient's email address for typos or\n" +
			"550-5.1.1 unnecessary spaces. For more information, go to\n" +
			"550 5.1.1 https://support.example.com/mail/?p=NoSuchUser d9443c01a7336-2029d4f1si - gsmtp",
		"uncoded": "550 Requested action was not taken, because ada@example.com is not a known user here",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if !IsHard("ada@example.com", "", reply) {
					b.Fatal("it is not hard")
				}
			}
		})
	}
}
