app:
  setup: sh setup.sh
  start: node_modules/.bin/next start --hostname 127.0.0.1
  webhook: /api/stripe/webhook
  recovery: 1s # All work is done within the request, which waits this long for a lock.
  env:
    APP_URL: "http://127.0.0.1:${PORT}"
    RECEIPT_URL: "${STRIPE_API_BASE}/sink/receipt"
    CRON_SECRET: for-the-suite
    NEXT_TELEMETRY_DISABLED: "1"
stripe:
  also_versions: [2024-12-18.acacia]
  connect: true
catalog:
  - {price: price_pack, amount: 1000, credits: 500}
  - {price: price_pro, amount: 2000, interval: month, credits: 1000, features: [reports, api]}
  - {price: price_max, amount: 5000, interval: month, credits: 3000, features: [reports, api, sso]}
actions:
  account:
    - {http: "POST /api/signup", form: {email: "${email}"}}
    - {sql: "select id from users where email = ${email}"}
  checkout: {http: "POST /api/checkout", form: {price: "${price}"}}
  success_page: {http: "GET /success?session_id=${session}"}
  repair: {http: "POST /api/repair", headers: {Authorization: Bearer for-the-suite}, timeout: 5m}
observe:
  credits: {sql: "select sum(credits) from grants where user_id = ${account}"}
  entitlements: {sql: "select unnest(features) from users where id = ${account}"}
  access: {sql: "select paid_until is not null from users where id = ${account}"}
  period_end: {sql: "select paid_until from users where id = ${account}"}
remote: ["POST /sink/receipt"]
policy:
  renewal: add
  past_due: keep
  refunds: proportional
  disputes: withdraw
