"""Usage: verify.py RECORD FILE...

Prints pass or fail for each mail's DKIM signature. RECORD stands in for the
TXT record of test._domainkey.example.com; DNS is never asked.
"""
import pathlib
import sys

import dkim

records = {b"test._domainkey.example.com.": sys.argv[1].encode()}
for path in sys.argv[2:]:
    good = dkim.verify(pathlib.Path(path).read_bytes(), dnsfunc=lambda name, timeout=0: records.get(name))
    print("pass" if good else "fail")
