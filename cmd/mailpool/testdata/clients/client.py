import smtplib
import sys
from email.message import EmailMessage

message = EmailMessage()
message["From"], message["To"], message["Bcc"] = "Client <client@example.org>", "ada@example.com", "eve@example.com"
message["Subject"] = "你好"
message.set_content("世界\n.\n")
with smtplib.SMTP("127.0.0.1", int(sys.argv[1]), "client.example.com") as client:
    client.login("hello", "secret")
    client.send_message(message)
