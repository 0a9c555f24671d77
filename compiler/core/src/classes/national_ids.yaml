# Numbers that a state gives to a person, known by their shape.
classes:
  us_ssn:
    description: A US Social Security number, with hyphens.
    pattern: '\b\d{3}-\d{2}-\d{4}\b'
    token: '[REDACTED-SSN]'
    leaves: Nine digits in a row, which are as likely to be an id. `labelled_ssn` masks them after a label.
    hits: [123-45-6789, _123-45-6789_, 123‑45‑6789]
    misses: [123456789, 2026-10-05, 123-45-67890]
  us_itin:
    description: A US individual taxpayer number, with hyphens.
    pattern: '\b9\d\d-(?:5\d|6[0-5]|7\d|8[0-8]|9[0-24-9])-\d{4}\b'
    token: '[REDACTED-NATIONAL-ID]'
    leaves: A number whose middle digits are never issued.
    hits: [912-70-1234]
    misses: [912-45-1234]
  uk_nino:
    description: A UK National Insurance number, with or without spaces.
    pattern: '\b[A-Za-z]{2}(?: ?\d\d){3} ?[A-Za-z]\b'
    token: '[REDACTED-NATIONAL-ID]'
    leaves: Part of a longer id, and a number of the wrong length.
    hits: [QQ123456C, QQ 12 34 56 C]
    misses: [ab123456c0000000000000000000000000000000, QQ12345C]
  ca_sin:
    description: A Canadian Social Insurance Number with a valid Luhn digit, in groups or after its name.
    pattern:
      # With a piece of any row of numbers or host's name that it is part of.
      - '(?:\d[ -]|[a-z]-)?\b\d{3}[ -]\d{3}[ -]\d{3}\b(?:(?:[ -]\d{3}\b)+|-\w)?'
      - '(?:^|[^\d -]|\D )\b\d{1,4} (?P<mask>\d{3} \d{3} \d{3})(?:$|[^\w ]| \D)'
      - '\b(?:SIN|sin|[Ss]ocial[ _][Ii]nsurance)\b\D{0,16}(?P<mask>\d{3}[ -]?\d{3}[ -]?\d{3})\b'
    check: luhn
    except: '.{12,}'
    token: '[REDACTED-NATIONAL-ID]'
    leaves: A number with a wrong Luhn digit, and nine digits in a row without a label, which could be any id.
    hits: [046 454 286, 'SIN: 046454286']
    misses: [046 454 287, channels 64 100 104 108 112, '046454286']
  in_aadhaar:
    description: An Indian Aadhaar number with a valid Verhoeff digit, in three groups of four or after its name.
    pattern:
      - '(?:\d )?\b[2-9]\d{3} \d{4} \d{4}\b(?: \d{4})?'
      - '(?:[Aa]adha+r|AADHA+R)\D{0,16}(?P<mask>[2-9]\d{3}-?\d{4}-?\d{4})\b'
    check: verhoeff
    except: ['\d .*', '.{15,}', '20\d\d 20\d\d 20\d\d']
    token: '[REDACTED-NATIONAL-ID]'
    leaves: A number with a wrong Verhoeff digit, and twelve digits in a row without a label, which could be any id.
    hits: [2345 6789 0124, 'aadhaar: 234567890124']
    misses: [2024 2025 2026, 2048 4096 8192, 4111 1111 1111 1112, '234567890124']
  labelled_aadhaar:
    description: Twelve digits after `aadhaar`, whatever their check digit.
    label: [aadhaar, aadhar]
    pattern: '\b\d{4}[ -]?\d{4}[ -]?\d{4}\b'
    token: '[REDACTED-NATIONAL-ID]'
    leaves: Shorter numbers, such as a year.
    hits: [Aadhaar 2345 6789 0123]
    misses: [aadhaar 2026]
  it_codice_fiscale:
    description: An Italian Codice Fiscale.
    pattern: '(?i)\b[A-Z]{6}[\dLMNP-V]\d[ABCDEHLMPRST][0-7][\dLMNP-V][A-Z][\dLMNP-V]{3}[A-Z]\b'
    token: '[REDACTED-NATIONAL-ID]'
    leaves: A code whose letter for the month does not exist.
    hits: [RSSMRA85T10A562S]
    misses: [RSSMRA85Z10A562S]
