import java.util.Properties;
import javax.mail.*;
import javax.mail.internet.*;

public class Client {
    public static void main(String[] args) throws Exception {
        Properties properties = new Properties();
        properties.put("mail.smtp.host", "127.0.0.1");
        properties.put("mail.smtp.port", args[0]);
        properties.put("mail.smtp.localhost", "client.example.com");
        MimeMessage message = new MimeMessage(Session.getInstance(properties));
        message.setFrom("Client <client@example.org>");
        message.setRecipients(Message.RecipientType.TO, "ada@example.com");
        message.setRecipients(Message.RecipientType.BCC, "eve@example.com");
        message.setSubject("\u4f60\u597d", "GBK");
        message.setText("\u4e16\u754c\n.\n", "UTF-8");
        Transport.send(message, "hello", "secret");
    }
}
