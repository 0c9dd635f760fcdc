// Each function here copies what is true at Stripe now. So it may be called at any time, any
// number of times and in any order: by the webhook, the success page or the nightly repair.
import type Stripe from "stripe";
import { creditsFor, itemFor } from "./catalog";
import { withCustomer } from "./db";
import { all, idOf, stripe } from "./stripe";

const page = { limit: 100 };

/** Grants a pack's credits once it is paid, less the share that was refunded or disputed. */
export function syncPack(customer: string, sessionId: string): Promise<void> {
  return withCustomer(customer, async (tx, user) => {
    const session = await stripe().checkout.sessions.retrieve(sessionId);
    if (session.mode !== "payment" || session.status !== "complete" || session.payment_status === "unpaid") return;

    const lines = await all(stripe().checkout.sessions.listLineItems(sessionId, page));
    const credits = sum(lines.map((line) => creditsFor(line.price?.id, line.quantity)));
    if (credits === 0) return;
    await tx.query(
      `insert into grants (payment, user_id, credits, receipt_due) values ($1, $2, $3, true)
       on conflict (payment) do update set credits = excluded.credits`,
      [sessionId, user, Math.round(credits * (await shareKept(session)))],
    );
  });
}

async function shareKept(session: Stripe.Checkout.Session): Promise<number> {
  const payment_intent = idOf(session.payment_intent);
  if (!payment_intent) return 1; // a free order
  const charges = await all(stripe().charges.list({ payment_intent, ...page }));
  const charge = charges.find((charge) => charge.status === "succeeded");
  if (!charge) return 1;
  const disputes = await all(stripe().disputes.list({ charge: charge.id, ...page }));
  const withdrawn = disputes.filter(({ status }) => ["needs_response", "under_review", "lost"].includes(status));
  return Math.max(0, 1 - (charge.amount_refunded + sum(withdrawn.map(({ amount }) => amount))) / charge.amount);
}

/** Grants the allowance of a paid period. The invoice alone does so, never the subscription's session. */
export function syncInvoice(customer: string, invoiceId: string): Promise<void> {
  return withCustomer(customer, async (tx, user) => {
    const { status, billing_reason } = await stripe().invoices.retrieve(invoiceId);
    if (status !== "paid" || (billing_reason !== "subscription_create" && billing_reason !== "subscription_cycle")) return;

    const lines = await all(stripe().invoices.listLineItems(invoiceId, page));
    const credits = lines
      .filter((line) => line.parent?.subscription_item_details?.proration === false)
      .map((line) => creditsFor(idOf(line.pricing?.price_details?.price), line.quantity));
    await tx.query("insert into grants (payment, user_id, credits) values ($1, $2, $3) on conflict do nothing", [
      invoiceId,
      user,
      sum(credits),
    ]);
  });
}

/** Stores what all of the customer's subscriptions give together. */
export function syncAccess(customer: string): Promise<void> {
  return withCustomer(customer, async (tx, user) => {
    const subscriptions = await all(stripe().subscriptions.list({ customer, ...page }));
    const entitlements = await all(stripe().entitlements.activeEntitlements.list({ customer, ...page }));
    const periodEnds = subscriptions
      .filter(({ status }) => ["active", "trialing", "past_due"].includes(status))
      .flatMap(({ items }) => items.data)
      .filter((item) => itemFor(item.price.id))
      .map((item) => item.current_period_end);
    await tx.query("update users set paid_until = to_timestamp($2), features = $3 where id = $1", [
      user,
      periodEnds.length > 0 ? Math.max(...periodEnds) : null,
      entitlements.map(({ lookup_key }) => lookup_key),
    ]);
  });
}

/** Delivers what a Checkout Session bought. */
export async function fulfill(customer: string, session: Stripe.Checkout.Session): Promise<void> {
  if (session.mode === "payment") await syncPack(customer, session.id);
  if (session.mode === "subscription") {
    const invoice = idOf(session.invoice);
    if (invoice) await syncInvoice(customer, invoice);
    await syncAccess(customer);
  }
}

/** Catches up on everything, for when events were lost. */
export async function syncCustomer(customer: string): Promise<void> {
  for await (const session of stripe().checkout.sessions.list({ customer, status: "complete", ...page })) {
    if (session.mode === "payment") await syncPack(customer, session.id);
  }
  for await (const invoice of stripe().invoices.list({ customer, status: "paid", ...page })) {
    await syncInvoice(customer, invoice.id);
  }
  await syncAccess(customer);
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, n) => total + n, 0);
}
