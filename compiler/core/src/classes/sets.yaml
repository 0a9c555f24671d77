# Names for several classes. A member may itself be a set.
pii: [email, payment_card, iban, ip_address, ssn, national_id, phone, identity, card_security_code]
financial: [payment_card, card_security_code, iban, ssn, us_itin, tax_number, bank_account, grouped_bank_account, routing_number]
secrets: [private_key, url_password, jwt, password_assignment, generated_password, random_key, credential, password_hash, provider_keys]
provider_keys:
  - aws_key
  - google_key
  - cloud_key
  - github_token
  - code_hosting_token
  - package_token
  - openai_key
  - ai_key
  - slack_token
  - messaging_token
  - stripe_key
  - commerce_key
  - monitoring_key
  - service_token
identity: [person_name, address, birth_date, passport_number, licence_number, tax_number]
address: [street_address, address_value, labelled_address]
phone: [international_phone, us_phone, labelled_phone, local_phone]
ip_address: [ipv4, ipv6]
national_id: [us_itin, uk_nino, ca_sin, in_aadhaar, labelled_aadhaar, it_codice_fiscale]
ssn: [us_ssn, labelled_ssn]
card: [payment_card]
