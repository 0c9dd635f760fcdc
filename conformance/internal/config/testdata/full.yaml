# Every key, for the café's shop.
app:
  setup: node migrate.js
  start: node server.js
  instances: 3
  webhook: /stripe/webhook
  recovery: 1500ms
  env: {POSTGRES_URL: "${DATABASE_URL}", WORKERS: 4, SHOP: Café}
database: postgres://postgres@127.0.0.1:5432/shop
database_listen: 15432
stripe:
  api_version: 2025-03-31.basil
  also_versions: [2024-12-18.acacia, 2024-06-20]
  events: [checkout.session.completed, invoice.paid, payout.paid]
  connect: true
  listen: localhost:12111
  secret_key: sk_test_mine
  webhook_secret: whsec_mine
catalog:
  - {price: price_pack, name: Petit, amount: 1000, credits: 500}
  - {price: price_Pro, name: Crème, amount: 2000, interval: month, credits: 1000, features: [reports, API]}
actions:
  account:
    - sql: |
        insert into users (id, customer)
        values (${account}, ${customer})
    - http: POST /login
      form: {email: "${email}"}
  visitor: {sql: "insert into users (id) values (${account})"}
  checkout: {http: "POST /checkout", json: {user: "${account}", plan: "${plan}", seats: 1, trial: false}}
  success_page: {http: "GET /success?session_id=${session}", headers: {X-User: "${account}"}}
  spend: {sql: "update users set credits = credits - ${amount} where id = ${account}"}
  repair: {run: node repair.js, timeout: 5m}
observe:
  credits: {sql: "select credits from users where id = ${account}"}
  entitlements: {http: "GET /me/features"}
  access: {run: ./paid "$account"}
  period_end: {sql: "select paid_until from users where id = ${account}"}
remote: ["POST /sink/receipt"]
policy:
  renewal: add
  past_due: keep
  refunds: proportional
  disputes: withdraw
skip: {disputes: settled by support}
known_failing: {refunds: ticket 812}
