"""Reads a JSON list of webhook requests, has Anymail check each, and prints what it finds in them."""

import json
import sys
import warnings

from django.conf import settings

warnings.simplefilter("ignore")
settings.configure()

from anymail.webhooks import mailgun, postmark, sendgrid
from django.test import RequestFactory


def view_for(provider, secret):
    if provider == "postmark":
        return postmark.PostmarkTrackingWebhookView(webhook_secret="anyone:" + secret)
    if provider == "mailgun":
        return mailgun.MailgunTrackingWebhookView(webhook_signing_key=secret)
    return sendgrid.SendGridTrackingWebhookView()


for given in json.load(sys.stdin):
    request = RequestFactory().post("/", given["body"], "application/json", HTTP_AUTHORIZATION=given["login"])
    view = view_for(given["provider"], given["secret"])
    view.run_validators(request)
    for event in view.parse_events(request):
        print(given["provider"], event.event_type, event.recipient, event.metadata["mailpool-id"])
