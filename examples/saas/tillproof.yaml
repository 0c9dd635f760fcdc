# tillproof check -c examples/saas/tillproof.yaml
# SAAS_MODE=inbox and SAAS_DRIVER=sql in the environment choose the other modes.
app:
  setup: go build -o .bin/saas . && .bin/saas migrate
  start: exec .bin/saas serve
  webhook: /stripe/webhook
  recovery: 1s
  env:
    SAAS_RECOVERY: 1s # shortens the lease, the polling and the backoffs to match
    SAAS_RATE_LIMIT: "100000"
    SAAS_MAILER_URL: ${STRIPE_API_BASE}/sink/receipt
stripe:
  also_versions: [2024-12-18.acacia, 2025-03-31.basil]
  connect: true
catalog:
  - {price: price_pack, amount: 1000, credits: 500}
  - {price: price_pro, amount: 2000, interval: month, credits: 1000, features: [reports, api]}
  - {price: price_max, amount: 5000, interval: month, credits: 3000, features: [reports, api, sso]}
actions:
  account: {sql: "insert into users (id, customer) values (${account}, ${customer})"}
  visitor: {sql: "insert into users (id) values (${account})"}
  checkout: {http: "POST /checkout", form: {price: "${price}"}, headers: {Cookie: "user=${account}"}}
  success_page: {http: "GET /success?session_id=${session}"}
  spend: {sql: "update users set credits = credits - ${amount} where id = ${account}"}
  repair: {run: .bin/saas catchup}
observe:
  credits: {sql: "select credits from users where id = ${account}"}
  entitlements: {sql: "select unnest(features) from users where id = ${account}"}
  access: {sql: "select paid_until is not null from users where id = ${account}"}
  period_end: {sql: "select paid_until from users where id = ${account}"}
remote: ["POST /sink/receipt"]
policy:
  renewal: add
  past_due: keep
  refunds: proportional
  disputes: withdraw
