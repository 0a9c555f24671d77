# What says who a person is. It has no shape of its own, so a key or a label must name it.
classes:
  person_name:
    description: A person's name, under a key that says so.
    keys:
      - '*first_name'
      - '*last_name'
      - '*middle_name'
      - '*given_name'
      - '*given_names'
      - '*family_name'
      - '*surname'
      - '*forename'
      - '*maiden_name'
      - '*full_name'
      - '*real_name'
      - '*legal_name'
      - '*preferred_name'
      - '*person_name'
      - '*customer_name'
      - '*patient_name'
      - '*employee_name'
      - '*contact_name'
      - '*recipient_name'
      - '*holder_name'
      - '*cardholder'
      - '*account_holder'
    token: '[REDACTED-NAME]'
    except:
      - &no_value '(?s)|[<$%].*|\{[{%\w].*|[*xX.?_ -]+|(?i:true|false|none|null|n/a|unknown|str|string|text|(?:character varying|varchar)(?:\(\d+\))?|required|optional|asc|desc)|(?i:[a-z_ ]*(?:name|address|street)):?'
      - &schema '\[\s*\]|\{(?:\s*"(?:type|format|title|description|pattern|nullable|required|(?:min|max)Length|\$ref|(?:any|one|all)Of)":\s*(?:"[^"]*"|\w+|\[[^\[\]]*\]),?|\s*"default":\s*(?:null|""),?)*\s*\}'
      # A repository's or a type's full name.
      - '[\w.-]+/[\w./-]+|\w+(?:(?:\.|::)\w\w+)+|\d+'
    except_unquoted: &code
      - '[&*!(\[{]|[A-Za-z_][\w.:?]*[(\[<]|[bfru]["'']|[A-Za-z]*(?:_|\.[a-z_]|::|[a-z]Name)|[a-z]+(?:[,;)]| [=+|]|\r?\n|$)'
      - '(?:[A-Za-z''-]+ ){0,5}(?:[Tt]he|an?|to|of|for|from|if|or|is)\b|(?:String|Optional|Option)\b'
    leaves: A name in prose or under a bare `name`, which could be anything's, and code that only mentions the key.
    hits: ['{"first_name": "Odalys"}', 'Full name: Odalys Brennwick', '<surname>Brennwick</surname>']
    misses: ['{"name": "Q3 plan"}', '{"full_name": "northwind/site"}', 'first_name = form.first_name', 'last_name: str']
  street_address:
    description: A street address, under a key that says so.
    keys:
      - '*street'
      - '*street1'
      - '*street2'
      - '*street_name'
      - '*street_address'
      - '*address_line*'
      - '*address_line_1'
      - '*address_line_2'
      - '*address1'
      - '*address2'
      - '*home_address'
      - '*postal_address'
      - '*mailing_address'
      - '*residential_address'
      - '*billing_address'
      - '*shipping_address'
      - '*delivery_address'
    token: '[REDACTED-ADDRESS]'
    except: [*no_value, *schema]
    except_unquoted: *code
    leaves: Null, and code that only mentions the key, since neither is an address.
    hits: ['{"street": "14 Larch Row"}', 'shipping_address: 14 Larch Row, Leeds', 'Street address: Lindenweg 5']
    misses: ['street = row.street', '{"billing_address": null}']
  address_value:
    description: Words and a number under the key `address` or `line1`.
    keys: ['*address', line1]
    not_keys: ['*ip_address', '*mac_address', '*mail_address', '*web_address', '*net_address', '*network_address', '*server_address', '*remote_address', '*local_address', '*hardware_address', '*memory_address', '*base_address']
    token: '[REDACTED-ADDRESS]'
    except: ['(?s)[^ ]*|\D*|[^A-Za-z\x{80}-\x{10FFFF}]*|[\[{<$(].*|.*(?:0x|[=@]|://|\d\.\d|\w:\w).*|[a-z]+ [a-z]+ [a-z]+ .*']
    except_unquoted: *code
    leaves: A host, a wallet or a place in memory, which are also called addresses.
    hits: ['{"address": "14 Larch Row, Leeds"}', 'Address: Lindenweg 5']
    misses: ['{"address": "10.0.0.7:443"}', 'address: 0x7ffe12 in main']
  labelled_address:
    description: A house number and a street after a label such as `address` or `lives at`.
    label: [address, addr, lives at, living at, resides at, ship to, deliver to]
    pattern: '\b\d{1,5}[A-Za-z]?,?(?: [A-Z\d][\w''.-]*){1,4} (?:St(?:reet)?|R(?:oa)?d|Ave(?:nue)?|Blvd|Boulevard|Lane|Ln|Dr(?:ive)?|Court|Ct|Place|Pl|Way|Row|Terrace|Close|Square|Parkway|Highway|Crescent|Circle|Trail|Pike|Loop|Alley|Plaza|Gardens|Grove)\b(?:,? (?:Apt|Suite|Unit|Flat)\.? ?\w{1,5})?'
    token: '[REDACTED-ADDRESS]'
    leaves: A number and words that name no kind of street, since `address` is also a verb.
    hits: [She lives at 14 Larch Row with her dog]
    misses: [address 2 Open Issues]
  birth_date:
    description: A date after `birth`, `born` or `dob`.
    label: [birth, born, dob, d.o.b]
    pattern: '\b(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)\b|(?:19|20)\d{6}\b|(?:\d\d?(?:st|nd|rd|th)?[ -](?:of )?)?(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?[ ,-]+(?:\d\d?(?:st|nd|rd|th)?,? )?\d{4}\b)'
    token: '[REDACTED-BIRTH-DATE]'
    leaves: A date without such a label, which could be any event's.
    hits: ['birthDate: 1987-04-19', born on 19 April 1987, DOB 04/19/87]
    misses: ['created: 1987-04-19', birth rate 1.8]
  passport_number:
    description: A number after `passport`.
    label: passport
    pattern: '\b(?:[A-Za-z]{1,3} ?)?\d[A-Z\d]{5,11}\b|\b\d{3} \d{3} \d{3}\b'
    token: '[REDACTED-NATIONAL-ID]'
    leaves: Versions and dates, which often follow the word too.
    hits: ['passport_number: X40917726']
    misses: [passport 0.7.0, passport expires 2031-04-19]
  licence_number:
    description: A number after the name of a driving licence.
    label: [driver license, drivers license, driver's license, driver licence, drivers licence, driver's licence, driving licence, driving license, license number, licence number, license no, licence no, dl number]
    pattern: '\b[A-Za-z]{0,5}-?\d[A-Za-z\d]{2,}(?:[ -]?\d[A-Z\d]*){2,8}\b'
    except: '(?:19|20)\d\d-\d\d-\d\d.*'
    token: '[REDACTED-NATIONAL-ID]'
    leaves: Software licences and dates, which often follow the word too.
    hits: ["Driver's license: D123-4567-8901"]
    misses: [license MIT-2, driving licence since 2019-04-19]
  tax_number:
    description: A number after the name of a tax or national identifier.
    label: [tax id, tax identification, tax number, tax no, tax reference, taxpayer, tin, ein, itin, vat id, vat number, national id]
    pattern: '\b[A-Z]{0,2}\d(?:[ ./-]?\d){7,13}[A-Z]?\b'
    except: '(?:19|20)\d\d[/-]\d\d[/-]\d\d.*|1\d{12}|\d+\.\d\d'
    token: '[REDACTED-NATIONAL-ID]'
    leaves: An amount after a bare `tax`, and dates, since neither is an identifier.
    hits: ['tax_id: 12-3456789', EIN 123456789]
    misses: ['tax: 12345678', tax id added 2026-10-05]
  labelled_ssn:
    description: A US Social Security number in any form, after its name.
    label: [ssn, social security, soc sec]
    pattern: '\b\d{2,3}[-./ ]{0,3}\d\d[-./ ]{0,3}\d{4}\b'
    except: '\d\d[./-]\d\d[./-]\d{4}'
    token: '[REDACTED-SSN]'
    leaves: Dates, which often follow the name too.
    hits: [SSN 219.09.9999, '{"ssn": "219099999"}']
    misses: [ssn checked 04/19/2026]
