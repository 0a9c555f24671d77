# Secrets that are known by their place or their shape, whoever issued them.
classes:
  private_key:
    description: A PEM, PGP or PuTTY private key, even if it is cut short, stands in a diff, or has a prefix on each line.
    pattern:
      - '-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s+(?:Proc-Type|DEK-Info|Version|Comment): [^\n]*)*(?:\s*-?[A-Za-z0-9+/=]{16,}|\s*\n[ \t]*-?[A-Za-z0-9+/=]{1,15}(?m:\r?$))+(?:(?: [A-Za-z0-9+/=]+)?\s*-?-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?'
      # Its last lines, or its last words where a file holds it on one line.
      - '(?:^[A-Za-z0-9+/]+\s+)?(?:[A-Za-z0-9+/]{40,}=*\s+-?)+(?:[A-Za-z0-9+/=]+\s+-?)?-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----'
      - '^(?:[A-Za-z0-9+/=]+\s+){1,2}-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----'
      # A diff's hunk that begins inside one. A certificate looks the same there.
      - '@@\r?\n[ +-](?P<mask>[A-Za-z0-9+/]{64,70}(?:\r?\n[ +-][A-Za-z0-9+/=]+)+)'
      - 'Private-Lines: \d+\s+(?P<mask>[A-Za-z0-9+/=]{40,}(?:\r?\n[A-Za-z0-9+/=]+(?m:\r?$))*)'
      # Its first line in Base64.
      - 'LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFU|FQyBQUklWQVRF|EU0EgUFJJVkFU|PUEVOU1NIIFBS|FTkNSWVBURUQg)[A-Za-z0-9+/]+(?:\r?\n[A-Za-z0-9+/]{40,})*={0,2}'
    # Lines with quotes, numbers or a logger's words between them: from start to end, from the start, and up to the end.
    within:
      - region: 'PRIVATE KEY(?: BLOCK)?-----(?P<mask>(?:-{0,4}[^-])+)-?-----END '
        pattern: '[A-Za-z0-9+/]{16,}={0,2}|\b[A-Za-z0-9+/]{2,15}=+\B'
      - region: 'BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?P<mask>(?:-{0,4}[^-])+)'
        pattern: '[A-Za-z0-9+/]{44,}={0,2}'
      - region: '(?P<mask>[A-Za-z0-9+/]{60}(?:-{0,4}[^-])*)-?-----END [A-Z0-9 ]{0,20}PRIVATE KEY'
        pattern: '[A-Za-z0-9+/]{44,}={0,2}|\b[A-Za-z0-9+/]{2,43}=+\B'
    token: '[REDACTED-PRIVATE-KEY]'
    # A digest, or a word or a path between the lines.
    except: ['[0-9A-Fa-f\s+-]+', '[A-Za-z]?[a-z/]+(?:[A-Z][a-z/]{2,})*=?']
    leaves: Certificates, which are public, and a key's first line with no key after it.
    hits:
      - "-----BEGIN RSA PRIVATE KEY-----\nMIIBexample\n-----END RSA PRIVATE KEY-----"
      - "MIIBexample\nexample=\n-----END PRIVATE KEY-----"
      - "# -----BEGIN PRIVATE KEY-----\n# MIIBexampleexampleexampleexampleexampleexample"
    misses: ['-----BEGIN PRIVATE KEY----- opens it', '-----BEGIN CERTIFICATE-----', "MIIBexample\n-----END CERTIFICATE-----"]
  url_password:
    description: The password in a URL.
    pattern:
      - '://[^\s:/@?#]*:(?P<mask>[^\s/?#]+)@'
      # Nobody escapes the `/` or `#` in a database's password. It cannot begin as a port does.
      - '(?:postgres(?:ql)?|mysql|mariadb|mssql|mongodb|rediss?|amqps?)(?:\+\w+)?://[\w.%-]*:(?P<mask>(?:\d{0,8}[^\s\d/?,@''<{$]|/)[^\s@'']{0,128})@'
    token: '[REDACTED-PASSWORD]'
    except: ['<.*>', '\$\{?\w+\}?', '\{.*\}', '%\(?\w*\)?s', '\*+', '\[?(?i:pass(?:word)?)\]?']
    leaves: A URL with only a user or a port, and a placeholder such as `${PASSWORD}`, since these hold no secret.
    hits: ['postgres://app:s3cr3t@db.example.com/main', 'redis://:p@ss@cache:6379', 'mysql://app:k3/Vq+9#a@db/main']
    misses: ['https://example.com:8443/a@b', 'ssh://git@example.com', 'mysql://app:${PASSWORD}@db', 'postgres://db:5432/main?user=bo@corp']
  jwt:
    description: A JSON Web Token.
    pattern: '\beyJ[\w-]{8,}\.[\w-]{2,}\.[\w-]*(?:\.[\w-]+\.[\w-]+)?'
    token: '[REDACTED-JWT]'
    except: '.*\.\.'
    leaves: One encoded part by itself, which is no credential.
    hits: ['Bearer eyJhbGciOiJub25lIn0.eyJzdWIiOiJ4In0.c2lnbmF0dXJl']
    misses: [eyJhbGciOiJub25lIn0]
  password_assignment:
    description: The value of a name such as `password`, `secret`, `token` or `api_key`.
    keys:
      - '*password'
      - '*password1'
      - '*password2'
      - '*password_confirmation'
      - '*password_hash'
      - '*password_digest'
      - '*passwort'
      - '*passwd'
      - '*passphrase'
      - '*passcode'
      - '*pass'
      - '*pwd'
      - '*db_pw'
      - '*admin_pw'
      - '*root_pw'
      - '*bind_pw'
      - '*psk'
      - '*secret'
      - '*secret_key'
      - '*secret_key_base'
      - '*secret_string'
      - '*token'
      - '*api_key'
      - '*api_keys'
      - '*access_key'
      - '*private_key'
      - '*signing_key'
      - '*encryption_key'
      - '*master_key'
      - '*authorization'
    not_keys:
      - '*page_token'
      - '*next_token'
      - '*prev_token'
      - '*previous_token'
      - '*start_token'
      - '*starting_token'
      - '*continuation_token'
      - '*pagination_token'
      - '*paging_token'
      - '*cursor_token'
      - '*scroll_token'
      - '*skip_token'
      - '*sync_token'
      - '*delta_token'
      - '*resume_token'
      - '*progress_token'
      - '*idempotency_token'
      - '*per_token'
      - '*eos_token'
      - '*bos_token'
      - '*pad_token'
      - '*unk_token'
      - '*resumption_token'
      - '*unexpected_token'
      - '*cancellation_token'
      - '*public_key_token'
      - '*existing_secret'
      - '*first_pass'
      - '*second_pass'
      - '*bypass'
      - '*compass'
      - '*proxy_pass'
      - '*cgi_pass'
    token: '[REDACTED-SECRET]'
    except:
      # Placeholders, templates, and references to a secret that is kept elsewhere.
      - '(?s)(?:Bearer |Basic )?(?:<[\w.:/|,''-]*(?:[ >].*)?|<[<%?].*|<.*>(?:::.*|[ -].*)?|\$[{(].*|\$[A-Z_][A-Z_\d]*|\$[a-z_]+|\{[{%].*|\{[\w.!:?()\[\]'']*(?:\}.*|$)|\$\d(?:::\w+)?|%(?:\(\w+\))?[sr](?:_[a-z_]+)?|%(?:[A-Z_\d]+|[a-z_]+)%|\?(?:\d*|[A-Za-z_]+)(?:[ ,;)}].*)?)'
      - '[*xX.•…#_ -]+|.*(?:\.\.\.|\*\*\*.*|REDACTED.*)|(?i:(?:\w+-)?your[-_ ][\w -]*|[-_ a-z]*[-_ ]here)|[A-Z]+(?:_[A-Z]+)+|![A-Za-z]+ .*'
      - '(?:https?://|op://|vault:|arn:|urn:|env:|os\.environ/|(?:~|\.{0,2})/[a-z_.][a-z\d_.-]*/|/(?:Users|Volumes)/)\S*|/(?:tmp|srv|root|home|app|opt|var|etc|usr)'
      # Settings, types, counts, and the name of the thing itself.
      - '(?i:true|false|yes|no|on|off|none|null|nil|undefined|read|write|required|optional|enabled|disabled|auto|expired|invalid|missing|revoked|unset|empty|(?:bearer|basic|token) ?)'
      - '(?i:str|string|(?:character varying|varchar)(?:\(\d+\))?|bytes|bool|boolean|int|integer|number|text|any|object|float|usize|[ui](?:8|16|32|64))|-?\d{0,3}|\d+\.\d+(?: .*)?|[\^~]?\d+\.\d+\.\d+|\d+ bytes'
      - '(?i:(?:[a-z]+[-_ .])*(?:token|key))|Password|Authorization'
      # A message, or the code between two strings.
      - '[A-Z][^\n]* (?:the|an?|is|to|of|or|for|not|your|must)\b.*|\S+ .*[.:?]\s*|\+.*\+|\.\w+\(.*'
      # A schema, and an empty list or object.
      - '\[\s*\]|\{(?:\s*"(?:type|format|title|description|examples?|pattern|nullable|required|(?:min|max)Length|(?:read|write)Only|\$ref|(?:any|one|all)Of|items)":\s*(?:"[^"]*"|\w+|\[[^\[\]]*\]|\{[^{}]*\}),?|\s*"default":\s*(?:null|""),?)*\s*\}'
    except_unquoted:
      # A call, a subscript, a generic type, or an operator.
      - '[&*!(\[{]*(?:[A-Za-z_.:?]|[a-z]{3}\d|64|256)*(?:[a-zA-Z_]|[a-z]\?\.|UTF8)!?[(\[]|&?(?:[a-z]+(?:\.|::))*[A-Z][A-Za-z]+\d*(?:::)?<|[&*]?\[\w+[;\]]|[bfru]{1,2}["'']|[(\[{](?:[\s"''(\[{)\]}]|[A-Za-z_*]+[\s,.:)\]}])|[-+*/%|&\\]\s|//'
      # A reference or a pointer, the end of a signature, and a keyword with what it needs.
      - '&(?:''[a-z_]+ |mut |dyn |\[[\[\s]|(?:(?:[A-Z][a-z]+)+|char|u8)[,)])|\*(?:mut|const) |(?:[A-Z][a-z]*)+\)(?: [-=]>| \{|: )|[A-Z][,;)]|(?:char|u8)[>,;]|(?:impl|dyn) [A-Z]|match [^\n]+ \{'
      # A method's call, on this line or the next, and what a JavaScript compiler writes.
      - '[A-Za-z]{2}\w*(?:(?:\.|::)[A-Za-z]{3}\w*)+\(|[a-z]+\r?\n[ \t]+\.[a-z_]+\(|[a-z_]+_\d\.[A-Za-z]{3}|void 0|![01][,;)}]|\(0, |/\* '
      # A name with a dot or an underscore in it, or one that says what it holds.
      - '[&*!$@:]*[A-Za-z_]+(?:\d{0,3}(?:\??\.|::|->|_+)[A-Za-z_]+)+\d{0,3}(?:[\s,;:)\]}"''!?\x60]|$)|_[A-Za-z_]+\b'
      - '[&*$]?(?:[A-Za-z]*(?:Token|Secret|Key|Password|Str|Type|Auth|Credential|Value|Buffer|Uint8Array)(?:\d?[A-Za-z]+)?|(?i:token|secret|key|password|passwd|credentials?|auth|value|data|result|self|this|str|string|none|null|true|false))(?:[\s,;:)\]}"''.?\x60]|$)'
      - '(?:await|new|lambda|not|function|async|typeof|yield|return|raise|continue|break|pass|TOKEN|PASSWORD|SECRET|KEY)\b|[a-z]{1,3}[,)]|[&*]?[A-Za-z]+(?:,\r?\n| [=?+{]| \|\|? *[^\s|]| (?:if|or|and|as)\b)'
      # A sentence.
      - '(?:[A-Za-z''(),/-]+ ){0,6}(?i:the|an?|at|to|of|for|from|if|or|is|are|was|with|in|not|and|that|used|your|option|flag|token|password|secret|key|string)(?:[ .,]|\r?\n|$)|[A-Z]\w{1,6} (?:[a-z]+ ){1,3}(?:secret|key|token)\b|[A-Z][a-z]+ [A-Za-z][a-z]* [a-z]|[A-Za-z]+ [^\n]*[a-z]\.(?m:\r?$)'
    leaves: >-
      Expressions, types, placeholders, schemas, booleans and page tokens, which are no secrets and which code needs
      intact.
    hits: ['password=hunter2', 'DB_PASSWORD = "two words"', "token='two words'", 'api-key: abc', '{"api_token": "abc"}', '<password>hunter2</password>']
    misses: ['set API_KEY=<your-key> first', 'max_tokens: 500', 'token = lexer.next()', 'password: ${DB_PASSWORD}', 'nextPageToken: Cg0IARDk', '{"has_password": true}', 'fn open(password: &mut str)', 'let secret = reader.int32();']
  generated_password:
    description: A password or a key of eight or more characters that does not read as code, even if it begins like code.
    pattern: '(?:(?i:password|passwd|passphrase|\bpass|pwd|(?:^|[^:])secret|(?:api|secret|access|signing|encryption|master)_?key|(?:access|auth|api|refresh)_?token)["''*]{0,2} *(?:=> ?["'']|value=|\| |[:=](?:\*\* )?)|--password ) *["''\x60]?(?P<mask>[!#-&(-_a-~]{7,63}[\w!#-&(*+/:<-\[^{|~-])[,;.)\]}]*(?:[\s"''\x60]|$)'
    token: '[REDACTED-SECRET]'
    except:
      - '[^A-Z]{0,31}|[^a-z]{0,31}'
      # Code: names that are made of words, with its punctuation between them.
      - '(?:==?|>)?[&*!$@%#_]*(?:\b(?:[a-z]*(?:[A-Z]{1,5}[a-z]{2,}|Id|To|Of|By|[IA]s|[IO]n|Or|My|Db|Pw|(?:Ed)?\d{1,5})*(?:[A-Z]{1,5}\d*)?|[A-Z\d]+|b64[a-z]+|\d+u\d+)\b|_+(?:(?:[a-z\d]+(?:[A-Z][a-z]+)*|[A-Z\d]+)\b|[.,()\[\]]|$)|->|[.:,;=/|+(\[<{-][&*!$@]?_*|[)\]>}?!]+(?:[.,;:(\[]|$))*'
      # A shell's default, further cells, settings or markup, more code, and what is masked already.
      - '\$\{\w+:?[-?=+].*|.*(?:,[a-z]{3,},|[;&,][A-Za-z](?:[a-z_]{2}[\w.-]*|[a-z]?|[A-Z_]{2,})=|[,{][a-z]{3}\w*:|</[a-z]|://|\(\)|\(\*\*|\}[})]|[)}]!?=|\*\*\*|\.\.\.).*'
    leaves: What reads as code, and a short value in one case. `password_assignment` judges those.
    hits: ['password: Hn(wO3nI9*+k', 'user bo, password: R7u&xQ2k!Zp4', 'DB_PASSWORD=>t6PB^rA_xaE', '  password: Summer_Rain']
    misses: ['password = getUserPassword(userId)', 'password: Optional[SecretStr]', 'password=Blue7&user=bo']
  random_key:
    description: Twenty or more letters and digits under any other name that ends in `key` or holds `secret`, unless it names a public key or an index.
    keys: ['*key', '*key_data', '*api_key*', '*secret*', '*credential', '*credentials']
    not_keys: [key, '*id', '*ids', '*name', '*hash', '*version', '*public_key', '*pub_key', '*publishable_key', '*site_key', '*host_key', '*idempotency_key', '*cache_key', '*dedup_key', '*object_key', '*file_key', '*s3_key', '*partition_key', '*row_key', '*sort_key', '*primary_key', '*foreign_key', '*evaluated_key', '*start_key', '*websocket_key', '*monkey']
    token: '[REDACTED-SECRET]'
    except: ['(?s).{0,19}|.*[^\w+/=~.-].*|\D+|[\d.-]+', '[A-Za-z\d]{1,12}(?:[-_./][A-Za-z]{0,12}\d{0,4}[a-z]?)+']
    leaves: Sort keys, issue keys and public keys, which are no secrets.
    hits: ['MAPS_KEY=9Zr4Kd8Vb2Nq6Ws1Hy5Qx2Lm']
    misses: ['sort_key: created_at', 'public_key=9Zr4Kd8Vb2Nq6Ws1Hy5Qx2Lm', 'ISSUE_KEY=PROJECT-2026-planning-notes']
  credential:
    description: A credential in an HTTP header, a cookie, a signed URL, a command line, SQL, `.netrc`, `.npmrc` or a Kubernetes Secret.
    pattern:
      - '\b(?:Bearer|bearer):? +(?P<mask>[\w.~+/|-]{12,}=*)'
      - '(?i:authorization): [A-Za-z][\w-]* (?P<mask>[\w.~+/|:-]{16,}=*)(?:[\s''",]|$)'
      - '\bBasic +(?P<mask>[A-Za-z0-9+/]{16,}=*)'
      - '(?:PHPSESSID|JSESSIONID|sessionid|connect\.sid|_session)=(?P<mask>[\w%.:+/-]{16,}=*)'
      - '(?:[?&;]sig|[?&;]Signature|-Signature|SharedAccessSignature|[?&]key)=(?P<mask>[\w%+/~-]{20,}=*)'
      - '\b(?:mysql|mariadb)[a-z]*(?: [^\s|;&]+){0,12}? -p''?(?P<mask>[^\s'']+)'
      - '\b(?:(?:(?:docker|podman|registry|az|oc) login|sshpass|mongo(?:sh|dump|restore))(?: [^\s|;&]+){0,6}? -p|sqlcmd(?: [^\s|;&]+){0,8}? -P|ldap(?:search|modify|add)(?: [^\s|;&]+){0,8}? -w) ?["'']?(?P<mask>[^\s'']+)'
      - '\bredis-cli(?: [^\s|;&]+){0,8}? -a ["'']?(?P<mask>[^\s'']+)'
      - ' (?:-u ?|--user[ =]|--proxy-user[ =])["'']?[\w.@+-]+:(?P<mask>[^\s''/][^\s'']{3,})'
      - '(?: -pass(?:in|out)? pass:|ConvertTo-SecureString ["''])(?P<mask>[^\s''"]+)'
      - '\.(?:set|with)(?:Password|ClientSecret|ApiKey|AccessToken)\(["''](?P<mask>[^\n''"]+)'
      - '(?:\bENV \w*(?:PASSWORD|SECRET|TOKEN|_KEY)|(?m:^)(?:bindpw|password|token)) +(?P<mask>[^\s=:|''"]{2}[^\s''"(]*\d[^\s''"(]*[^\s''"(:,;])(?m:\r?$)'
      # A form's field: as it is sent, and as a browser's accessibility tree shows it.
      - '(?:name="password"\r?\n\r?\n|textbox "[^"\n]*Password[^"\n]*"(?: \[[\w=]+\])*: )(?P<mask>[^\r\n]+)'
      - '(?i:mnemonic|seed phrase)["'']?[:=] ?["'']?(?P<mask>[a-z]{3,8}(?: [a-z]{3,8}){11,23})\b'
      - '(?:IDENTIFIED|identified) (?:(?:WITH|with) \w+ )?(?:BY|by) ''(?P<mask>[^''\n]+)'
      - '\blogin[ \t]+\S+\s+password[ \t]+(?P<mask>\S+)(?m:\r?$| machine )'
      - '\b(?:requirepass|masterauth) +(?P<mask>\S{6,})'
      - '(?::_auth ?= ?|"auth": ?")(?P<mask>[A-Za-z0-9+/]{12,}=*)'
      - '(?i:password|passcode|api key|token|secret) (?:is|was|to):? ["'']?(?P<mask>[^\s''",]*[A-Za-z][^\s''",]*\d[^\s''",]*[^\s''",.]|[A-Za-z]{5,}\d\b)'
      - '(?:Unseal Key \d|Recovery Key \d|sonar\.login)[:=] ?(?P<mask>[A-Za-z0-9+/]{40,}=*)'
    within:
      - region: '(?i:cookie)["'']?:\s*["'']?(?P<mask>[^\n"'']+)'
        pattern: '=(?P<mask>[\w%.:+/|~-]{16,}=*)'
      - region: '\b(?:stringData|data):\r?\n(?P<mask>(?:[ \t]+\S[^\n]*\n){1,64})(?:immutable: \w+\s+)?[ \t]*kind: Secret\b'
        pattern: &secret_data ': +["'']?(?P<mask>[^\s''|>][^\n'']*[^\s''])'
      - region: '\bkind: Secret\r?\n(?:(?:[ \t]|metadata:|type:|apiVersion:|immutable:)[^\n]*\n){0,40}?[ \t]*(?:stringData|data):(?P<mask>(?:\r?\n[ \t]+\S[^\n]*)+)'
        pattern: *secret_data
      - region: '(?m:^)(?:passwords?|secrets|api_keys):(?P<mask>(?:\r?\n[ \t]+\S[^\n]*)+)'
        pattern: '[:-] +["'']?(?P<mask>[^\s''"./:][^\s''":]{4,}\d[^\s''":]*)["'']?(?m:\r?$)'
      - region: '"data":\s*\{(?P<mask>[^{}]+)\},\s*"kind":\s*"Secret"'
        pattern: &secret_member '":\s*"(?P<mask>[^"]+)'
      - region: '"kind":\s*"Secret",\s*(?:"(?:metadata|type|apiVersion)":\s*(?:"[^"]*"|\{[^{}]*(?:\{[^{}]*\}[^{}]*){0,3}\}),\s*){0,3}"(?:stringData|data)":\s*\{(?P<mask>[^{}]+)'
        pattern: *secret_member
    token: '[REDACTED-SECRET]'
    except: ['[<${%].*', '\*+|.*\.\.\.|\d+', '[a-z]+(?:[-_./][a-z]+)+\.?|[A-Z]+(?:_[A-Z]+)+|(?i:authenticat|authoriz|configur|implement|credential|function)[a-z]*\.?']
    leaves: The same commands and headers when they hold no secret.
    hits: ['Authorization failed for Bearer 9Zr4Kd8Vb2Nq6Ws1', 'mysql -u bo -phunter2 orders', 'Cookie: theme=dark; sid=9Zr4Kd8Vb2Nq6Ws1Hy5', 'the password is hunter22']
    misses: ['Bearer authentication', 'docker run -u 1000:1000 app', 'mysql -u bo -p orders', 'Cookie: theme=dark']
  password_hash:
    description: A password's hash in the `crypt`, Argon2, Django or Kerberos format, and WordPress's salts.
    pattern:
      - '\$(?:2[abxy]\$\d\d\$|(?:[15689]|y|apr1|scrypt|argon2(?:id|[di])|pbkdf2[\w-]*)\$[\w./=,+]+\$)[\w./=,+$]{20,}'
      - '\bpbkdf2_sha\d+\$\d+\$[\w./+$]{20,}=*'
      - '\$krb5(?:asrep|tgs)\$\d+\$\S{32,}'
      - '(?:AUTH|LOGGED_IN|NONCE)_(?:KEY|SALT)'', {0,16}''(?P<mask>[^''\n]{32,128})'
    token: '[REDACTED-PASSWORD]'
    leaves: Shell variables and prices, which also have `$` and a digit.
    hits: ['$2b$12$exampleexampleexampleexampleexampleexampleexampleexam']
    misses: [echo $1$2, '$5$ each']
