<?php
// Given a port, it speaks SMTP. Otherwise it calls mail(), and so sendmail_path.
require 'libphp-phpmailer/autoload.php';
$mail = new PHPMailer\PHPMailer\PHPMailer(true);
if (isset($argv[1])) {
    $mail->isSMTP();
    [$mail->Host, $mail->Port, $mail->SMTPAuth, $mail->Username, $mail->Password] = ['127.0.0.1', (int) $argv[1], true, 'hello', 'secret'];
}
[$mail->CharSet, $mail->Subject, $mail->Body] = ['UTF-8', '你好', "世界\n.\n"];
$mail->setFrom('client@example.org', 'Client');
$mail->addAddress('ada@example.com');
$mail->addBCC('eve@example.com');
$mail->send();
