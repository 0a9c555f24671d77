# Keys and tokens that their issuer marks with a prefix. Each pattern is one issuer's.
classes:
  aws_key:
    description: An AWS access key id, a secret key shortly after the word `aws`, or a key for Bedrock, AppSync or MWS.
    pattern:
      - '\b(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])[A-Z0-9]{16}\b'
      - '(?:aws|AWS|Aws|SecretAccessKey)[^\n]{0,24}?[^A-Za-z0-9/+](?P<mask>[A-Za-z0-9/+]{40})(?:[^A-Za-z0-9/+]|$)'
      - '\b(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/]{60,}=*'
      - '\bda2-[a-z0-9]{26}\b'
      - '\bamzn\.mws\.[0-9a-f-]{36}'
    token: '[REDACTED-AWS-KEY]'
    except: ['[0-9a-f]+', '[a-z0-9/]+', '[A-Za-z/]+\d?[A-Za-z]*[a-z]{6}[A-Za-z/]*']
    leaves: Text that starts like a key but is too short, and a commit's hash, which is as long as a secret key.
    hits: [AKIAEXAMPLE0EXAMPLE0, 'aws_secret_access_key = ExAmPlE0/ExAmPlE0+ExAmPlE0ExAmPlE0ExAmPl']
    misses: [AKIAEXAMPLE, 'aws-sdk at 9fceb02d0ae598e95dc970b74767f19372d61af8']
  google_key:
    description: A Google API key, OAuth client secret, access token or refresh token.
    pattern: ['\b(?:AIza[\w-]{35,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,})', '\b1//0[\w-]{40,}']
    token: '[REDACTED-GOOGLE-KEY]'
    leaves: &near-miss Text that starts like such a key but lacks its length or form, since it is an ordinary word or name.
    hits: [AIzaExampleExampleExampleExampleExample]
    misses: [AIzaShort]
  cloud_key:
    description: >-
      A key for Azure, Alibaba Cloud, DigitalOcean, Heroku, Fly.io, Netlify, Vercel, Render, Cloudflare, Scalingo,
      Tailscale, Vault, Terraform, Pulumi, Doppler, 1Password, age, OpenShift, Databricks, PlanetScale, Supabase,
      Neon or Aiven.
    pattern:
      - '[\w~.-]{3}\dQ~[\w~.-]{31,34}' # Entra client secret
      - '[A-Za-z0-9+/]{52}JQQJ9[9DH][A-Za-z0-9+/]{26,}=*' # Azure's and Azure DevOps' current keys
      - '\bLTAI[A-Za-z0-9]{12,22}\b' # Alibaba Cloud
      - '\bdo[opr]_v1_[0-9a-f]{40,}' # DigitalOcean
      - '\bHRKU-[\w-]{30,}' # Heroku
      - '\b(?:fo1_[\w-]{40,}|fm[12][ar]?_[A-Za-z0-9+/]{80,}=*)' # Fly.io
      - '\bnf[pcoub]_[A-Za-z0-9]{36,}' # Netlify
      - '\bvc[piark]_[A-Za-z0-9]{40,}' # Vercel
      - '\brnd_[A-Za-z0-9]{28}\b' # Render
      - '\b(?:cf(?:ut|at|k)_[A-Za-z0-9]{40,}|v1\.0-[0-9a-f]{24}-[0-9a-f]{100,})' # Cloudflare
      - '\btk-us-[\w-]{40,}' # Scalingo
      - '\btskey-[a-z]+-[A-Za-z0-9]+-[A-Za-z0-9]{16,}' # Tailscale
      - '\bhv[sbr]\.[\w-]{24,}' # Vault
      - '\b[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{50,}' # Terraform
      - '\bpul-[0-9a-f]{40}' # Pulumi
      - '\bdp\.(?:ct|pt|st|sa|said|scim|audit)\.(?:[\w-]{2,35}\.)?[A-Za-z0-9]{40,}' # Doppler
      - '\b(?:ops_eyJ[\w+/-]{100,}=*|A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5})' # 1Password
      - '\bAGE-SECRET-KEY-1[A-Z0-9]{50,}' # age
      - '\bsha256~[\w-]{43}' # OpenShift
      - '\b(?:dapi|dose)[0-9a-f]{32}(?:-\d+)?' # Databricks
      - '\bpscale_(?:tkn|pw|oauth)_[\w.=-]{30,}' # PlanetScale
      - '\b(?:sbp_(?:oauth_)?[0-9a-f]{40}|sb_secret_[\w-]{22,})' # Supabase
      - '\b(?:napi_[a-z0-9]{60,}|npg_[A-Za-z0-9]{12}\b)' # Neon
      - '\bAVNS_[\w-]{16,}' # Aiven
    token: '[REDACTED-API-KEY]'
    except: '[a-z_.-]+'
    leaves: *near-miss
    hits: [hvs.Example0example0example0example0]
    misses: [hvs.short]
  github_token:
    description: A GitHub token.
    pattern: '\b(?:gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{22,})'
    token: '[REDACTED-GITHUB-TOKEN]'
    leaves: *near-miss
    hits: [ghp_exampleexampleexampleexampleexample0, github_pat_example0example0example0_example]
    misses: [ghp_short]
  code_hosting_token:
    description: A token for GitLab, Atlassian, Bitbucket, Sourcegraph, SonarQube, CircleCI, Buildkite, Harness, Octopus Deploy or Dependency-Track.
    pattern:
      - '\b(?:gl(?:pat|ptt|dt|rt|cbt|ft|ffct|imt|agent|oas|soat|wt)-|GR1348941)[\w-]{20,}(?:\.[a-z0-9]{2}\.?[a-z0-9]{7,9}\b)?' # GitLab
      - '\bAT[AC]TT3[\w=-]{60,}' # Atlassian
      - '\b(?:ATBB[A-Za-z0-9]{28,}|BBDC-[A-Za-z0-9+/]{40,})' # Bitbucket
      - '\bsgp_[A-Za-z0-9_]{40,}' # Sourcegraph, and Segment
      - '\bsq[apu]_[0-9a-f]{40}' # SonarQube
      - '\bCCIP(?:AT|RJ)_\w{40,}' # CircleCI
      - '\bbk(?:ua|aa|ct|ar)_[\w.-]{40,}' # Buildkite
      - '\b[ps]at\.[\w-]{22}\.[A-Za-z0-9]{24}\.[A-Za-z0-9]{20}' # Harness
      - '\bAPI-[A-Z0-9]{26,32}\b' # Octopus Deploy
      - '\bodt_(?:[A-Za-z0-9]{8}_)?[A-Za-z0-9]{32,}' # Dependency-Track
    token: '[REDACTED-API-KEY]'
    leaves: *near-miss
    hits: [glpat-example0example0exam]
    misses: [glpat-short]
  package_token:
    description: A token for npm, PyPI, RubyGems, crates.io, NuGet, Clojars, Docker Hub or Artifactory.
    pattern:
      - '\bnpm_[A-Za-z0-9]{36,}'
      - '\bpypi-AgE[\w-]{50,}'
      - '\brubygems_[0-9a-f]{48}'
      - '\bcio[A-Za-z0-9]{32}\b' # crates.io
      - '\boy2[a-z0-9]{43}\b' # NuGet
      - '\bCLOJARS_[a-z0-9]{60}'
      - '\bdckr_[po]at_[\w-]{24,}' # Docker Hub
      - '\b(?:AKCp|cmVmdGtu)[A-Za-z0-9]{50,}' # Artifactory
    token: '[REDACTED-API-KEY]'
    leaves: *near-miss
    hits: [npm_exampleexampleexampleexampleexample0]
    misses: [npm_config_registry]
  openai_key:
    description: A key in the style of OpenAI's, Anthropic's or OpenRouter's, which starts with `sk-`.
    pattern: '\bsk-(?:(?:proj|ant|svcacct|admin|or|lf|None)-[\w-]{20,}|[A-Za-z0-9]{20,})'
    token: '[REDACTED-API-KEY]'
    leaves: *near-miss
    hits: [sk-example0example0example0, sk-proj-example_example-example0]
    misses: [task-force-quarterly-planning-meeting, sk-learn-is-not-a-key-at-all]
  ai_key:
    description: >-
      A key for Hugging Face, Groq, xAI, Perplexity, Replicate, NVIDIA, Cerebras, Fireworks, Together, ElevenLabs,
      Pinecone, LangSmith, LlamaCloud, Weights & Biases, Tavily, Firecrawl, Jina, E2B or Apify.
    pattern:
      - '\b(?:hf_|api_org_)[A-Za-z0-9]{34,}' # Hugging Face
      - '\bgsk_[A-Za-z0-9]{48,}' # Groq
      - '\bxai-[A-Za-z0-9]{60,}'
      - '\bpplx-[A-Za-z0-9]{40,}' # Perplexity
      - '\br8_[A-Za-z0-9]{37,}' # Replicate
      - '\bnvapi-[\w-]{50,}' # NVIDIA
      - '\bcsk-[a-z0-9]{40,}' # Cerebras
      - '\bfw_[A-Za-z0-9]{22,26}\b' # Fireworks
      - '\btgp_v1_[\w-]{40,}' # Together
      - '\bsk_[0-9a-f]{48}\b' # ElevenLabs
      - '\bpcsk_\w{50,}' # Pinecone
      - '\blsv2_(?:pt|sk)_[0-9a-f_]{32,}' # LangSmith
      - '\bllx-[A-Za-z0-9]{40,}' # LlamaCloud
      - '\bwandb_v1_\w{40,}'
      - '\btvly-(?:dev-|prod-)?[A-Za-z0-9-]{28,}' # Tavily
      - '\bfc-[0-9a-f]{32}\b' # Firecrawl
      - '\bjina_[0-9a-f]{20}[\w-]{30,}'
      - '\be2b_[0-9a-f]{40}'
      - '\bapify_api_[A-Za-z0-9]{30,}'
    token: '[REDACTED-API-KEY]'
    leaves: *near-miss
    hits: [hf_exampleexampleexampleexampleexample]
    misses: [hf_hub_download]
  slack_token:
    description: A Slack token or webhook.
    pattern: ['\b(?:(?:xoxe\.)?xox[abcdeoprs]|xapp)-[A-Za-z0-9%/-]{10,}', 'hooks\.slack\.com/(?:services|workflows|triggers)/(?P<mask>[A-Za-z0-9/]{20,})']
    token: '[REDACTED-SLACK-TOKEN]'
    except: 'xoxo-\D*|.*-your-.*'
    leaves: *near-miss
    hits: [xoxb-0000-example-example, 'https://hooks.slack.com/services/T000/B000/exampleexample']
    misses: [xoxo-love-and-kisses]
  messaging_token:
    description: A token or webhook for Telegram, Discord, Teams, Twilio, SendGrid, Mailgun, Mailchimp, Brevo, Resend, Facebook, X or Twitch.
    pattern:
      - '\d{8,10}:AA[\w-]{30,}' # Telegram
      - '\b[MNO][A-Za-z0-9]{23,26}\.[\w-]{6}\.[\w-]{27,}' # Discord
      - 'discord(?:app)?\.com/api/webhooks/\d+/(?P<mask>[\w-]{50,})'
      - 'office(?:365)?\.com/webhook(?:b2)?/(?P<mask>[0-9a-f-]{36}@[\w/-]{60,})' # Teams
      - '\bSK[0-9a-f]{32}\b' # Twilio
      - '\bSG\.[\w-]{20,24}\.[\w-]{39,}' # SendGrid
      - '\bkey-[0-9a-f]{32}\b' # Mailgun
      - '\b[0-9a-f]{32}-us\d{1,2}\b' # Mailchimp
      - '\bx(?:key|smtp)sib-[0-9a-f]{64}-[A-Za-z0-9]{16}' # Brevo
      - '\bre_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b' # Resend
      - '\bEAA[A-Za-z0-9]{90,}' # Facebook
      - '\bAAAAAAAAAAAAAAAAAAAAA[B-Za-z0-9][A-Za-z0-9%]{30,}%3D[A-Za-z0-9]{40,}' # X
      - '\blive_\d{8,12}_[A-Za-z0-9]{28,}' # Twitch
    token: '[REDACTED-API-KEY]'
    leaves: *near-miss
    hits: ['1234567890:AAexample0example0example0example0e']
    misses: [key-value-store]
  stripe_key:
    description: A Stripe secret, restricted or webhook key.
    pattern: '\b(?:[sr]k_(?:live|test|prod|org(?:_live|_test)?)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/]{16,}=*)'
    token: '[REDACTED-STRIPE-KEY]'
    leaves: A publishable key, which is public.
    hits: [sk_test_example0example0]
    misses: [pk_live_example0example0]
  commerce_key:
    description: A key for Shopify, Square, Braintree, Plaid, Paddle, Flutterwave, Duffel, Shippo, EasyPost or WooCommerce.
    pattern:
      - '\bshp(?:at|ca|pa|ss|ua)_[0-9A-Fa-f]{32}' # Shopify
      - '\b(?:sq0(?:atp|csp)-[\w-]{22,}|EAAA[\w-]{60}\b)' # Square
      - '\baccess_token\$(?:production|sandbox)\$[a-z0-9]{16}\$[0-9a-f]{32}' # Braintree
      - '\baccess-(?:production|sandbox|development)-[0-9a-f-]{36}' # Plaid
      - '\bpdl_(?:live|sdbx)_apikey_\w{40,}' # Paddle
      - '\bFLWSECK(?:_TEST)?-[a-z0-9]{12,}(?:-[a-z0-9]{8,})?(?:-X)?' # Flutterwave
      - '\bduffel_(?:live|test)_[\w=-]{40,}'
      - '\bshippo_(?:live|test)_[0-9A-Fa-f]{40}'
      - '\bEZ[AT]K[A-Za-z0-9]{54}\b' # EasyPost
      - '\bcs_[0-9a-f]{40}\b' # WooCommerce
    token: '[REDACTED-API-KEY]'
    leaves: *near-miss
    hits: [shpat_00000000000000000000000000000000]
    misses: [shpat_short]
  monitoring_key:
    description: A key for Grafana, New Relic, Sentry, Dynatrace, Honeycomb, PostHog, StackHawk, Prefect or Infracost.
    pattern:
      - '\b(?:glsa_[A-Za-z0-9]{32}_[0-9A-Fa-f]{8}|(?:glc_|eyJrIjoi)[A-Za-z0-9+/]{32,}=*)' # Grafana
      - '\bNR(?:AK|AA|II|IQ|RA)-[\w-]{25,}' # New Relic
      - '\b[0-9a-z]{32}(?:[0-9a-f]{4}|FFFF)NRAL\b' # New Relic's licence key
      - '\bpx-(?:api|dep)-[0-9a-f-]{36}' # New Relic's Pixie
      - '\bsntry[su]_[\w+/=]{50,}' # Sentry
      - '\bdt0[a-z]\d\d\.[A-Za-z0-9]{8,24}\.[A-Za-z0-9]{64}' # Dynatrace
      - '\bhc[a-z][il]k_[a-z0-9]{58}' # Honeycomb
      - '\bphx_[A-Za-z0-9]{40,}' # PostHog
      - '\bhawk\.[\w-]{20}\.[\w-]{20}' # StackHawk
      - '\bpn[ub]_[A-Za-z0-9]{36}' # Prefect
      - '\bico-[A-Za-z0-9]{32}\b' # Infracost
    token: '[REDACTED-API-KEY]'
    leaves: *near-miss
    hits: [NRAK-EXAMPLE0EXAMPLE0EXAMPLE0EXA]
    misses: [NRAK-SHORT]
  service_token:
    description: >-
      A token for Notion, Linear, Airtable, Figma, HubSpot, Salesforce, Dropbox, Postman, Contentful, Typeform,
      Frame.io, ReadMe, Adobe, Mapbox, MaxMind or Adafruit, or a Django secret key.
    pattern:
      - '\b(?:ntn_[A-Za-z0-9]{40,}|secret_[A-Za-z0-9]{43}\b)' # Notion
      - '\blin_(?:api|oauth)_[A-Za-z0-9]{40,}' # Linear
      - '\bpat[A-Za-z0-9]{14}\.[0-9a-f]{64}' # Airtable
      - '\bfig[dur]_[\w-]{38,}' # Figma
      - '\bpat-(?:na|eu|ap)\d-[0-9a-f-]{36}' # HubSpot
      - '\b00D[A-Za-z0-9]{12,15}![\w.]{60,}' # Salesforce
      - '\bsl\.(?:u\.)?[\w-]{100,}' # Dropbox
      - '\bPMAK-[0-9a-f]{24}-[0-9a-f]{34}' # Postman
      - '\bCFPAT-[\w-]{40,}' # Contentful
      - '\btfp_\w{40,}' # Typeform
      - '\bfio-u-[\w=-]{60,}' # Frame.io
      - '\brdme_[a-z0-9]{70}' # ReadMe
      - '\bp8e-[\w-]{32}' # Adobe
      - '\b[st]k\.eyJ[\w-]{30,}\.[\w-]{20,}' # Mapbox
      - '\b[A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk\b' # MaxMind
      - '\baio_[A-Za-z0-9]{28}\b' # Adafruit
      - '\bdjango-insecure-[^\s'']{40,}'
    token: '[REDACTED-API-KEY]'
    leaves: *near-miss
    hits: [lin_api_example0example0example0example0example0]
    misses: [lin_api_short]
