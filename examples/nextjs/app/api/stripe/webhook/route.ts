import type Stripe from "stripe";
import { fulfill, syncAccess, syncInvoice, syncPack } from "@/lib/billing";
import { env } from "@/lib/env";
import { sendReceipts } from "@/lib/receipts";
import { idOf, stripe } from "@/lib/stripe";

export async function POST(request: Request): Promise<Response> {
  const [{ webhooks }, secret] = [stripe(), env("STRIPE_WEBHOOK_SECRET")];
  const body = await request.text();
  let event: Stripe.Event;
  try {
    event = webhooks.constructEvent(body, request.headers.get("stripe-signature") ?? "", secret);
  } catch {
    return new Response("bad signature", { status: 400 });
  }
  // An error is left to become a 500, so that Stripe tries again.
  const live = env("STRIPE_SECRET_KEY").includes("_live_");
  if (!event.account && event.livemode === live) await handle(event);
  return new Response();
}

// An event may be old, repeated or in another API version. It only says where to look.
async function handle(event: Stripe.Event): Promise<void> {
  switch (event.type) {
    case "checkout.session.completed":
    case "checkout.session.async_payment_succeeded": {
      const customer = idOf(event.data.object.customer);
      if (!customer) return;
      await fulfill(customer, event.data.object);
      return sendReceipts(customer);
    }
    case "invoice.paid": {
      const customer = idOf(event.data.object.customer);
      if (customer) await syncInvoice(customer, event.data.object.id);
      return;
    }
    case "customer.subscription.created":
    case "customer.subscription.updated":
    case "customer.subscription.deleted":
    case "entitlements.active_entitlement_summary.updated": {
      const customer = idOf(event.data.object.customer);
      if (customer) await syncAccess(customer);
      return;
    }
    case "charge.refunded":
    case "refund.failed":
    case "charge.dispute.created":
    case "charge.dispute.funds_withdrawn":
    case "charge.dispute.closed": {
      const payment_intent = idOf(event.data.object.payment_intent);
      if (!payment_intent) return;
      const [session] = (await stripe().checkout.sessions.list({ payment_intent })).data;
      const customer = idOf(session?.customer);
      if (session && customer) await syncPack(customer, session.id);
      return;
    }
  }
}
