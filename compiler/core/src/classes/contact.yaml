# Ways to reach a person, or their machine.
classes:
  email:
    description: An email address, with accented, Greek or Cyrillic letters too.
    pattern: '[A-Za-z0-9\x{C0}-\x{52F}][\w.%+''\x{C0}-\x{52F}-]*@[A-Za-z0-9.\x{C0}-\x{52F}-]+\.[A-Za-z]{2,}\b'
    token: '[REDACTED-EMAIL]'
    except:
      - '(?:git|hg)@.*|.*@(?:openssh\.com|libssh\.org)'
      - '.*@v?\d+(?:\.\d+)+[\w.-]*|.*\.(?:png|jpe?g|gif|svg|webp|avif|pdf|patch|tgz|gz|js|css|json|service|socket|timer|slice|scope|mount)'
    leaves: >-
      A Git remote, a systemd unit, an SSH algorithm, a package's version and a file such as `logo@2x.png`, which only
      look like addresses.
    hits: [kim@example.org, 'Kim <kim.o''neil+tag@mail.example.co.uk>', josé@example.org]
    misses: [left-pad@1.3.0, '@kim', kim@localhost, logo@2x.png, 'git@example.com:site.git', getty@tty1.service]
  ipv6:
    description: An IPv6 address, in full or shortened.
    pattern: '\b[0-9A-Fa-f]{1,4}(?::[0-9A-Fa-f]{1,4}){7}\b|\b(?:[0-9A-Fa-f]{4}|64:ff9b)(?::[0-9A-Fa-f]{1,4}){0,6}::(?:(?:[0-9A-Fa-f]{1,4}:){0,5}(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9A-Fa-f]{1,4})\b)?|::[Ff]{4}:\d{1,3}(?:\.\d{1,3}){3}\b'
    except: ['\D+', '\w\w(?::\w\w){7}', '[0:]+1?|::\w+:127\..*']
    token: '[REDACTED-IP]'
    leaves: >-
      The loopback address, which names nobody, and paths in code, times and MAC addresses, which only look like
      addresses.
    hits: ['2001:db8::7:1', '::ffff:198.51.100.9', '2001:0db8:0:0:0:ff00:42:8329']
    misses: ['std::fs::read', 'Face::new', 'f64::EPSILON', '09:30:00', '00:1a:2b:3c:4d:5e', '0:0:0:0:0:0:0:1']
  ipv4:
    description: An IPv4 address.
    pattern: '(?:\d\.|[Vv]ersion[:=]? ?|\(= |Linux |[Vv]er\.? |[Ss]ection[- ]|[Cc]lause |§ ?|[=<>~]=|(?:Chrome|Chromium|Edge?|OPR|Firefox|Safari|Version)/)?\b(?:25[0-5]|2[0-4]\d|[01]?\d?\d)(?:\.(?:25[0-5]|2[0-4]\d|[01]?\d?\d)){3}\b(?:\.\d)?'
    except: ['(?:\d+\.){4}.*', '\D.*', '(?:0|127|255)\..*']
    token: '[REDACTED-IP]'
    leaves: >-
      Loopback addresses and netmasks, which name nobody, and versions and section numbers, which only look like
      addresses.
    hits: [198.51.100.9, 'from 203.0.113.7:443.']
    misses: [v4.2.0.17, version 4.2.0.17, 'rfc9110#section-8.8.3.2', 1.3.6.1.4.1, 999.1.1.1, 127.0.0.1, Chrome/126.0.0.0, 'numpy==1.26.4.1']
  international_phone:
    description: A phone number that starts with `+` and a country code.
    pattern: '\+[1-9](?:[ .\x{A0}()-]{0,2}\d){7,14}(?: ?(?:x|ext\.?) ?\d{1,6})?\b'
    except: '\+\d+\.\d{1,2}|\+\d{1,3}\.\d{3,7}'
    token: '[REDACTED-PHONE]'
    leaves: Time zones, signed amounts and coordinates, which also start with `+`.
    hits: [+44 7700 900123, +41 (0)44 668 18 00, '+12065550100']
    misses: ['09:30:00+02:00', '+1250000.50', '+47.606209']
  us_phone:
    description: A North American phone number with separators, and its extension.
    pattern: '(?:\b(?:(?:(?:00)?1[-. ])?\d{3}[-. ]|1[-. ]?\(\d{3}\)[-. ]?)|\+1[-. ]?(?:\d{3}[-. ]|\(\d{3}\)[-. ]?)|\( ?\d{3} ?\)[-. ]?)\d{3}[-. ]\d{4}(?: ?(?:x|ext\.?) ?\d{1,6})?\b'
    token: '[REDACTED-PHONE]'
    leaves: Ten digits in a row, which are as likely to be an id.
    hits: [206-555-0100, (206)555-0100, +1 206.555.0100, 206-555-0100x12]
    misses: [2065550100, 1.22.333, 2026-10-05]
  labelled_phone:
    description: Seven to fifteen digits after a label such as `phone` or `fax`.
    label: [phone, telephone, cellphone, mobile, fax, whatsapp, msisdn, contact number, contact no, cell number, 'tel:', 電話, 电话, телефон, teléfono, telefon]
    pattern: '[+(]{0,2}\d(?:[ .\x{A0}()-]{0,2}\d){6,14}(?: ?(?:x|ext\.?) ?\d{1,6})?\b'
    except: ['(?:19|20)\d\d-\d\d-\d\d(?:\D.*)?', '\d\d[.-]\d\d[.-](?:19|20)\d\d(?:\D.*)?', '1\d{12,}', '\d+\.\d+', '\d{1,3}(?:\.\d{1,3}){3}']
    token: '[REDACTED-PHONE]'
    leaves: Dates, timestamps, decimals and short numbers, which often follow such a label too.
    hits: ['Phone: 555 0100', '{"mobileNumber": 2065550100}', "Fax:\n(08) 5550 1234", 'tel:2065550100']
    misses: [phone bought 2026-10-05, 'mobile: 1790000000005', phone 12345]
  local_phone:
    description: A phone number without a country code, known by its leading zero or by the words around it.
    pattern:
      - '\b(?:[Tt]el|TEL|[Cc]ell|[Dd]esk|[Cc]all(?:ing|ed)?|[Dd]ial|[Tt]ext|[Rr]ing|[Rr]each|[Cc]ontact|answer(?:ing)?|messages?)(?:(?: [a-z]+){0,2} (?:at|on|to)| me| us|\.?"?:)\s*"?(?P<mask>\(?\d{1,5}\)?[ .-](?:[ .()-]?\d){4,11})\b'
      - '(?P<mask>(?:\(|\b)\d(?:[ .()-]{0,2}\d){6,11})(?:[ -]| ?\()(?:[Oo]ffice|[Ff]ax|[Mm]obile|[Cc]ell)\b(?:[^ ]|$)'
      # The first branch passes over the last group of another number, so that a phone after it is found.
      - '\d[.-]\d{4} |(?:\d[ .:-]|[A-Za-z]-)?(?:\(0\d{1,4}\) ?\d(?:[ .-]?\d){6,8}|\b0[1-9]\d{0,3}[ .-]\d(?:[ .-]?\d){6,8}|\b0[1-9]\d\d(?: \d\d){3})\b(?:[-:]\w)?'
    except:
      - '(?:19|20)\d\d-\d\d-\d\d(?:\D.*)?|\d\d[.-]\d\d[.-](?:19|20)\d\d(?:\D.*)?|\d+\.\d+|\d{1,3}(?:\.\d{1,3}){3}'
      - '\w[ .:-][(0].*|\d[.-]\d{4} |.*[-:][A-Za-z\d]'
    token: '[REDACTED-PHONE]'
    leaves: Dates, times, decimals and parts of longer ids, which have the same groups of digits.
    hits: [call me on 555 0100, 'Tel: 8747 6301', 020 7946 0958, 01.99.00.12.34, 555 0100 (office), 0471 55 01 42]
    misses: [call on 2026-10-05, 05.10.2026 09, 12345678-0123-4567-8901-123456789012, 1200000 office chairs, '09:21:07.412 3188']
