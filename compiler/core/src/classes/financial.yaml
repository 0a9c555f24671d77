# Cards and bank accounts.
classes:
  payment_card:
    description: A card number in an issuer's range with a valid Luhn digit, in a row or in the usual groups.
    pattern:
      - '(?:\d\.|[_-])?\b(?:4\d{12}(?:\d{3}){0,2}|(?:5[0-8]|6\d|35)\d{14,17}|2[2-7]\d{14}|3[47]\d{13}|3[0689]\d{12,17}|(?:1800|2131)\d{11})\b'
      - '\b[3-6]\d{3}(?:[ \x{A0}-]\d{4}){3}[ \x{A0}-]\d{3}\b'
      - '\b(?:[2-6]\d{3}(?:[ .\x{A0}-]\d{4}){3}|3\d{3}[ \x{A0}-]\d{6}[ \x{A0}-]\d{4,5})\b'
      - '\b(?:[2-6]\d{3}(?:(?:  | - |\+| ?\r?\n| )\d{4}){3}|3[0689]\d\d(?:[ -]\d{4}){2}[ -]\d\d)\b'
      # Maestro's twelve digits are too like an id without a label.
      - '\b(?:[Cc]ard|CARD|cc|CC)(?:\b|Num)[^\d\n]{0,16}(?P<mask>[056]\d{11,14})\b'
    check: luhn
    except: '\d\.\d+|[_-]\d{17,}|6[014589]\d{15,}'
    token: '[REDACTED-CARD]'
    leaves: >-
      A number with a wrong Luhn digit or outside the issuers' ranges, and the digits of a decimal or a longer number,
      since none is a card.
    hits: [4111111111111111, 4000 0011 1122 2238 09 31, 3782-822463-10005, 2223000011112221, 2024 4111 1111 1111 1111]
    misses: [4111111111111112, 1790000000005, '0.4000001111222238', 41111111111111111115]
  card_security_code:
    description: Three or four digits after `cvv`, `cvc` or `security code`.
    label: [cvv, cvc, cvn, security code, card code]
    pattern: '\b\d{3,4}\b'
    token: '[REDACTED-CVV]'
    leaves: Three or four digits without such a label, which could be any number.
    hits: ['{"cvv": "737"}', 'CVC2: 737']
    misses: [cvv checked 12 times]
  iban:
    description: An IBAN of its country's length with valid check digits, with or without spaces.
    pattern: >-
      (?i)\b(?:NO\d\d(?:[ -]?[A-Z\d]){11}|BE\d\d(?:[ -]?[A-Z\d]){12}|(?:DK|F[IKO]|GL|NL|SD)\d\d(?:[ -]?[A-Z\d]){14}|(?:MK|SI)\d\d(?:[ -]?[A-Z\d]){15}|(?:AT|BA|EE|KZ|L[TU]|MN|XK)\d\d(?:[ -]?[A-Z\d]){16}|(?:CH|HR|L[IV])\d\d(?:[ -]?[A-Z\d]){17}|(?:B[GH]|CR|DE|G[BE]|IE|ME|RS|VA)\d\d(?:[ -]?[A-Z\d]){18}|(?:AE|GI|I[LQ]|OM|SO|TL)\d\d(?:[ -]?[A-Z\d]){19}|(?:AD|CZ|ES|MD|PK|RO|S[AEK]|TN|VG)\d\d(?:[ -]?[A-Z\d]){20}|(?:LY|PT|ST)\d\d(?:[ -]?[A-Z\d]){21}|(?:IS|TR)\d\d(?:[ -]?[A-Z\d]){22}|(?:BI|DJ|FR|GR|IT|M[CR]|SM)\d\d(?:[ -]?[A-Z\d]){23}|(?:A[LZ]|BY|CY|DO|GT|H[NU]|LB|NI|PL|SV)\d\d(?:[ -]?[A-Z\d]){24}|(?:BR|EG|PS|QA|UA)\d\d(?:[ -]?[A-Z\d]){25}|(?:JO|KW|MU|YE)\d\d(?:[ -]?[A-Z\d]){26}|(?:MT|SC)\d\d(?:[ -]?[A-Z\d]){27}|LC\d\d(?:[ -]?[A-Z\d]){28}|RU\d\d(?:[ -]?[A-Z\d]){29})\b
    check: iban
    # The end of a UUID.
    except: '[a-f\d]+-[a-f\d-]+'
    token: '[REDACTED-IBAN]'
    leaves: A number with the wrong length or check digits, and the end of a UUID, since neither is an account.
    hits: [BE49 0001 1112 2223 PAID, DE89370400440532013000, gb82 west 1234 5698 7654 32]
    misses: [DE89370400440532013001, DE8937040044053201300]
  bank_account:
    description: Eight or more digits after `account`, `acct`, `a/c` or `bank`.
    label: [account, acct, a/c, bank]
    pattern: '\d{8,}'
    token: '[REDACTED-BANK-ACCOUNT]'
    leaves: Shorter numbers and those without a label, which could be any id or amount.
    hits: ['account number: 000123456789', '{"bankAccountNumber": "12345678"}', 'C:\bank\12345678.pdf']
    misses: [account 1234567, 'total: 123456789']
  grouped_bank_account:
    description: An account number in groups after `account number`, or a sort code.
    label: [account number, account no, acct no, bank account, sort code]
    pattern: '\b(?:\d{3,6}(?:[ -]\d{2,7}){1,4}|\d\d-\d\d-\d\d)\b'
    except: '(?:19|20)\d\d-\d\d-\d\d.*|\d{3}.\d{2,3}'
    token: '[REDACTED-BANK-ACCOUNT]'
    leaves: Dates, which have the same groups of digits.
    hits: [account no. 7087 2490, Sort code 40-47-84]
    misses: [bank account opened 2026-10-05]
  routing_number:
    description: Nine or more digits after `routing`, `aba` or `rtn`.
    label: [routing, aba, rtn]
    pattern: '\d{9,}'
    token: '[REDACTED-ROUTING]'
    leaves: Nine digits without such a label, which could be any id.
    hits: [routing 021000021, wireABA=021000021]
    misses: [database 123456789, DATABASE 123456789]
