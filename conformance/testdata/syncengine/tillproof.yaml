# Run `npm ci` in the folder above first.
app:
  setup: node migrate.cjs
  start: node host.cjs
  webhook: /webhooks
  recovery: 500ms
stripe:
  # The library answers an error to a type that it does not know.
  events:
    - customer.subscription.created
    - customer.subscription.updated
    - customer.subscription.deleted
    - entitlements.active_entitlement_summary.updated
catalog:
  - {price: price_pro, amount: 2000, interval: month, features: [reports, api]}
  - {price: price_max, amount: 5000, interval: month, features: [reports, api, sso]}
actions:
  # It has no users of its own, so an account is its Stripe customer.
  account: {sql: "select ${customer}::text"}
observe:
  entitlements: {sql: "select lookup_key from stripe.active_entitlements where customer = ${account}"}
  access:
    sql: >-
      select exists (select from stripe.subscriptions
      where customer = ${account} and status in ('active', 'trialing', 'past_due'))
policy:
  past_due: keep
